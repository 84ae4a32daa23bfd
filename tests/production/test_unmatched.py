import pytest
from harness import numbered_cases

TYPO = {"mentions": {"type": "contains"}, "safe": {"type": "contains", "tags": ["critcal"]}}


@pytest.mark.parametrize(
    ("keys", "options", "said"),
    [
        ({"scorers": TYPO}, (), ["suite.yaml:", "scorers.safe.tags", "did you mean 'critical'"]),
        ({}, ("--tag", "critical", "--tag", "lat"), ["--tag", "did you mean 'late'"]),
        ({"scorers": {}, "gates": []}, (), ["no selected case has a scorer", "contains"]),
        ({"unlabelled": ["golden"]}, (), ["suite.yaml:", "needs no reference"]),
    ],
)
def test_what_matches_no_case_is_refused(project, keys, options, said):
    project.suite(
        [*numbered_cases(3, tags=["critical"]), {"input": "x", "expected": "x", "tags": ["late"]}], **keys
    )
    done = project.run(*options)
    assert done.code == 2
    assert [words for words in said if words not in done.err] == []


def test_narrowing_is_no_mistake(project):
    cases = [*numbered_cases(3, tags=["early"]), {"input": "x", "expected": "x", "tags": ["critcal"]}]
    project.suite(cases, scorers=TYPO)
    assert project.run("--tag", "early", "--tag", "critcal", "--limit", 1).code == 0
