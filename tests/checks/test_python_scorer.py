import pytest

CODE = """
import time

def grade(output, case):
    return eval(output)

async def grade_later(output, case):
    assert output == case["expected"], "not the same"
    return True

def meddle(output, case):
    case["expected"].clear()
    return True

def one_argument(output):
    return True
"""


def run(project, cases, function, **options):
    project.write("graders.py", CODE)
    scorer = {"type": "python", "function": function, **options}
    project.suite(cases, targets={"logged": {"recorded": "answer"}}, scorers={"own": scorer})
    return project.run()


def test_what_a_function_may_return(project):
    outcomes = {
        "True": ("pass", 1),
        "False": ("fail", 0),
        "0.5": ("pass", 0.5),
        "0.4, 'thin'": ("fail", 0.4),
        "__import__('numpy').bool_(True)": ("pass", 1),
        **dict.fromkeys(
            [
                "None",
                "'yes'",
                "2",
                "-1",
                "float('nan')",
                "{}",
                "1/0",
                "__import__('sys').exit(0)",
                "time.sleep(5)",
            ],
            ("error", None),
        ),
    }
    run(
        project, [{"id": code, "answer": code} for code in outcomes], "graders.py:grade", min=0.5, timeout_s=2
    )
    scores = {trial["case_id"]: trial["scores"]["own"] for trial in project.trials()}
    assert {code: (score["status"], score["value"]) for code, score in scores.items()} == outcomes
    assert scores["0.4, 'thin'"]["reason"] == "thin"
    assert "ZeroDivisionError" in scores["1/0"]["reason"]


def test_an_async_function_and_a_failed_assert(project):
    run(project, [{"answer": answer, "expected": "a"} for answer in "ab"], "graders.py:grade_later")
    passed, failed = (trial["scores"]["own"] for trial in project.trials())
    assert (passed["status"], failed["status"], failed["reason"]) == ("pass", "fail", "not the same")


def test_a_function_cannot_change_the_case_for_other_scorers(project):
    scorers = {"after": {"type": "contains", "requires": ["own"]}}
    assert (
        run(project, [{"answer": "a", "expected": ["a"], "scorers": scorers}], "graders.py:meddle").code == 0
    )


@pytest.mark.parametrize(
    ("function", "problem"),
    [
        ("graders.py:grde", "did you mean 'grade'?"),
        ("graders.py:one_argument", "(output, case)"),
        ("graders.grade", "FILE.py:FUNCTION"),
        ("gone.py:grade", "gone.py"),
    ],
)
def test_a_function_that_cannot_be_called_is_bad_input(project, function, problem):
    result = run(project, [{"answer": "a"}], function)
    assert result.code == 2
    assert "scorers.own.function" in result.err and problem in result.err


def test_a_reason_holds_no_secret_and_blames_the_right_timeout(project, monkeypatch):
    monkeypatch.setenv("SEARCH_API_KEY", "s3cret-value-of-the-key")
    key = "__import__('os').environ['SEARCH_API_KEY']"
    answers = [f"int({key})", f"False, {key}", "exec('raise TimeoutError(7)')"]
    run(project, [{"id": str(n), "answer": answer} for n, answer in enumerate(answers)], "graders.py:grade")
    raised, returned, slow = (trial["scores"]["own"]["reason"] for trial in project.trials())
    assert raised.endswith("'[secret SEARCH_API_KEY]'") and returned == "[secret SEARCH_API_KEY]"
    assert slow.endswith("raised TimeoutError: 7")
