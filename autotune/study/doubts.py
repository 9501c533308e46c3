"""What is allowed in a study, but is more often an oversight."""

import re

from autotune.study.case import Case


def doubts(case: Case) -> list[str]:
    found = []
    if case.spec.command and not case.spec.command.expect:
        found.append("Only the exit status is checked; add [[command.expect]] to check results.")
    if (table := case.spec.opencl) and not table.plan:
        used = {name for _, part, _ in table.parts() for name in part.names}
        used.update(re.findall(r"\w+", " ".join(case.sources.values())))
        for name, values in case.parameters.items():
            if name not in used and len(values) > 1:
                found.append(f"Neither the kernel nor its launches mention {name}; is it misspelt?")
    return found
