use rule simulate as collect with:
    input:
        job_inputs("results/{study}.nc"),
    output:
        "results/{study}.nc",
    log:
        "results/logs/{study}.log",


use rule simulate as figure with:
    input:
        job_inputs("results/figures/{figure}.png"),
    output:
        "results/figures/{figure}.png",
        "results/figures/{figure}.pdf",
    log:
        "results/logs/figures/{figure}.log",


use rule simulate as claims with:
    input:
        job_inputs("results/claims.md"),
    output:
        "results/claims.md",
    log:
        "results/logs/claims.log",
