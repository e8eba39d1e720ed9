STUDY = "results/{study}.nc"
FIGURE = "results/figures/{figure}.png"
LEADERBOARD = "results/leaderboards/{study}.md"
CLAIMS = "results/claims.md"


use rule simulate as collect with:
    input:
        job_inputs(STUDY),
    output:
        STUDY,
    log:
        "results/logs/{study}.log",
    resources:
        mem_mb=memory(STUDY),
        runtime=minutes(STUDY),


use rule simulate as figure with:
    input:
        job_inputs(FIGURE),
    output:
        report(FIGURE, "../report/figure.rst", category="Figures", labels={"figure": "{figure}"}),
        "results/figures/{figure}.pdf",
    log:
        "results/logs/figures/{figure}.log",
    resources:
        mem_mb=memory(FIGURE),
        runtime=minutes(FIGURE),


use rule simulate as leaderboard with:
    input:
        job_inputs(LEADERBOARD),
    output:
        LEADERBOARD,
        report("results/leaderboards/{study}.html", category="Leaderboards", labels={"study": "{study}"}),
    log:
        "results/logs/leaderboards/{study}.log",
    resources:
        mem_mb=memory(LEADERBOARD),
        runtime=minutes(LEADERBOARD),


use rule simulate as claims with:
    input:
        job_inputs(CLAIMS),
    output:
        CLAIMS,
        report("results/claims.html", category="Claims", labels={"table": "claims"}),
    log:
        "results/logs/claims.log",
    resources:
        mem_mb=memory(CLAIMS),
        runtime=minutes(CLAIMS),
