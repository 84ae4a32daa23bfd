def test_a_tag_in_another_letter_case_does_not_slip_past_its_gate(project):
    cases = [{"input": said, "expected": "a", "tags": [tag]} for said, tag in (("a", "vip"), ("b", "VIP"))]
    project.suite(cases, targets={"bot": {"recorded": "input"}}, gates=[{"tag": "vip", "min_pass_rate": 1}])
    assert project.run().code == 1
