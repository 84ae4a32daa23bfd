import json
import re
import shlex
import subprocess
import tomllib

import click
import pytest
import yaml
from harness import ROOT
from scraping import Scrape

from evalfleet.pipeline.cli import evalfleet
from evalfleet.schemas.fleet import LEASE_S
from evalfleet.workers.fleet.worker import DRAIN_S

DEPLOY = ROOT / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
PODS = [
    manifest["spec"]["template"]["spec"]
    for path in sorted(DEPLOY.glob("kubernetes/*.yaml"))
    for manifest in yaml.safe_load_all(path.read_text())
    if manifest["kind"] in ("Deployment", "StatefulSet")
]
UNITS = [
    dict(re.findall(r"(?m)^(\w+)=(.*)", path.read_text()))
    for path in sorted(DEPLOY.glob("systemd/*.service"))
]
METRIC = r"\bevalfleet_\w+"


def promtool(*arguments):
    checked = subprocess.run(
        ["promtool", *arguments], cwd=DEPLOY / "prometheus", text=True, capture_output=True
    )
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_the_rules_pass_their_unit_tests_and_every_alert_has_one():
    promtool("check", "config", "--syntax-only", "prometheus.yml")
    promtool("test", "rules", "rules_test.yml")
    rules, tests = ((DEPLOY / "prometheus" / name).read_text() for name in ("rules.yml", "rules_test.yml"))
    assert set(re.findall(r"alert: (\w+)", rules)) == set(re.findall(r'alertname(?:="|: )(\w+)', tests))


@pytest.fixture
def metric_names(project):
    endings = {"counter": ["_total"], "gauge": [""], "histogram": ["_bucket", "_sum", "_count"]}
    return {family.name + end for family in Scrape.of(project).families for end in endings[family.type]}


def test_every_query_names_real_metrics(metric_names):
    dashboard = json.loads((DEPLOY / "grafana/dashboards/evalfleet.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel.get("targets", ())]
    queries += [
        variable["query"] for variable in dashboard["templating"]["list"] if variable["type"] == "query"
    ]
    queries += [(DEPLOY / name).read_text() for name in ("prometheus/rules.yml", "kubernetes/scaling.yaml")]
    for query in queries:
        assert set() < set(re.findall(METRIC, query)) <= metric_names, query


def test_the_manual_lists_every_metric(metric_names):
    listed = set(re.findall(r"`(\w+)`", (ROOT / "docs/monitoring.md").read_text()))
    assert {re.sub(r"^evalfleet_|_(bucket|sum|count)$", "", name) for name in metric_names} <= listed


def test_every_command_line_is_one_that_evalfleet_takes(tmp_path):
    lines = [box["args"] for pod in PODS for box in pod["containers"] if box["image"] == "evalfleet"]
    lines += [shlex.split(unit["ExecStart"])[1:] for unit in UNITS]
    assert sorted(line[0] for line in lines) == ["scheduler"] * 2 + ["serve"] * 2 + ["worker"] * 2
    for name, *words in lines:
        local = [re.sub(r"^(/srv)?/evals", str(tmp_path), word) for word in words]
        command = evalfleet.get_command(click.Context(evalfleet), name)
        command.make_context(name, [*local, "--redis", "redis://127.0.0.1"])


def test_nothing_is_killed_before_it_has_drained():
    graces = [int(service["stop_grace_period"][:-1]) for service in SERVICES.values() if "build" in service]
    graces += [
        pod["terminationGracePeriodSeconds"] for pod in PODS if pod["containers"][0]["image"] == "evalfleet"
    ]
    graces += [int(unit["TimeoutStopSec"]) for unit in UNITS]
    assert len(graces) == 8 and min(graces) > DRAIN_S + LEASE_S


def test_nothing_of_ours_is_root_and_compose_publishes_only_on_loopback():
    assert re.findall(r"(?m)^USER (\d+)", (DEPLOY / "Dockerfile").read_text()) == ["10001"]
    assert all(pod["securityContext"]["runAsNonRoot"] for pod in PODS)
    assert all(unit.get("User") == "evalfleet" or unit["DynamicUser"] == "yes" for unit in UNITS)
    assert "ports" not in SERVICES["redis"] and "--requirepass" in SERVICES["redis"]["command"]
    assert all(
        port.startswith("127.0.0.1:") for service in SERVICES.values() for port in service.get("ports", ())
    )


def test_the_image_is_built_from_all_that_the_package_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {*project["tool"]["setuptools"]["package-dir"].values(), project["project"]["readme"]}
    let_in = set(re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text()))
    assert let_in == needed | {"pyproject.toml", "constraints.txt"}
