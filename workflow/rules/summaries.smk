# A netCDF file records what made it. For other outputs, the record is a file of its own.
STUDY = "<results>/{study}.nc"
FIGURE = "<results>/figures/{figure}.png"
LEADERBOARD = "<results>/leaderboards/{study}.md"
CLAIMS = "<results>/claims.md"

collections, drawings, rankings, verdicts = map(
    pipeline.jobs, [STUDY, FIGURE, LEADERBOARD, CLAIMS]
)


rule collect:
    input:
        collections.inputs,
    output:
        STUDY,
    log:
        "<results>/logs/{study}.log",
    params:
        python=collections.python,
        job=collections.order,
    resources:
        mem_mb=collections.mem_mb,
        runtime=collections.runtime,
    conda:
        collections.environment
    shell:
        "{params.python} -m bgpipe.pipeline collect --job {params.job:q} "
        "--input {input:q} --output {output:q} > {log:q} 2>&1"


rule figure:
    input:
        drawings.inputs,
    output:
        png=report(
            FIGURE,
            "../report/figure.rst",
            category=pipeline.category("Figures"),
            labels={"figure": "{figure}"},
        ),
        pdf="<results>/figures/{figure}.pdf",
        record="<results>/.records/figures/{figure}.json",
    log:
        "<results>/logs/figures/{figure}.log",
    params:
        python=drawings.python,
        job=drawings.order,
        caption=drawings.caption,
    resources:
        mem_mb=drawings.mem_mb,
        runtime=drawings.runtime,
    conda:
        drawings.environment
    shell:
        "{params.python} -m bgpipe.pipeline figure --job {params.job:q} "
        "--input {input:q} --output {output.png:q} {output.pdf:q} "
        "--record {output.record:q} > {log:q} 2>&1"


rule leaderboard:
    input:
        STUDY,
    output:
        md=LEADERBOARD,
        html=report(
            "<results>/leaderboards/{study}.html",
            category=pipeline.category("Leaderboards"),
            labels={"study": "{study}"},
        ),
        csv="<results>/leaderboards/{study}.csv",
        tex="<results>/leaderboards/{study}.tex",
        by_point="<results>/leaderboards/by-point/{study}.tex",
        record="<results>/.records/leaderboards/{study}.json",
    log:
        "<results>/logs/leaderboards/{study}.log",
    params:
        python=rankings.python,
        job=rankings.order,
    resources:
        mem_mb=rankings.mem_mb,
        runtime=rankings.runtime,
    conda:
        rankings.environment
    shell:
        "{params.python} -m bgpipe.pipeline leaderboard --job {params.job:q} "
        "--input {input:q} --output {output.md:q} {output.html:q} {output.csv:q} "
        "{output.tex:q} {output.by_point:q} --record {output.record:q} > {log:q} 2>&1"


rule claims:
    input:
        verdicts.inputs,
    output:
        md=CLAIMS,
        html=report(
            "<results>/claims.html",
            category=pipeline.category("Claims"),
            labels={"table": "claims"},
        ),
        record="<results>/.records/claims.json",
    log:
        "<results>/logs/claims.log",
    params:
        python=verdicts.python,
        job=verdicts.order,
    resources:
        mem_mb=verdicts.mem_mb,
        runtime=verdicts.runtime,
    conda:
        verdicts.environment
    shell:
        "{params.python} -m bgpipe.pipeline claims --job {params.job:q} "
        "--input {input:q} --output {output.md:q} {output.html:q} "
        "--record {output.record:q} > {log:q} 2>&1"
