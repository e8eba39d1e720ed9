import re


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    block=r".+/seeds=\d+-\d+",
    method=r"(?!data\.nc)[^/]+",
    study=one_of(plan.studies),
    figure=one_of(plan.figures),
