"""Do promptfoo and the imported suite give each test the same output and verdict?

    python benchmarks/promptfoo_agreement.py [--save] -- COMMAND_THAT_STARTS_PROMPTFOO

Both run tests/importers/configs against one loopback server. --save keeps promptfoo's verdicts for the tests.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/importers"))
from stand_in import CONFIGS, VERDICTS, answer, delay_s, in_order, meets_rubric

from evalfleet.schemas.messages import text_of

EVALFLEET = str(Path(sys.executable).with_name("evalfleet"))
SWITCHED_OFF = ("TELEMETRY", "UPDATE", "SHARING", "REMOTE_GENERATION")


def verdict(request, turns):
    passes = meets_rubric(" ".join(text for _, text in turns))
    if "criteria" not in json.dumps(request.get("response_format")):
        return {"reason": "Read it.", "pass": passes, "score": int(passes)}
    marks = ("fail", "pass") if '"fail"' in json.dumps(request["response_format"]) else (1, 5)
    return {"criteria": {"rubric": {"reason": "Read it.", "score": marks[passes]}}, "confidence": "high"}


def reply(path, request):
    sent = request.get("messages") or request["input"]
    sent = [{"role": "user", "content": sent}] if isinstance(sent, str) else sent
    turns = [(turn["role"], text_of(turn["content"])) for turn in sent]
    time.sleep(delay_s(turns[-1][1]))
    model = request["model"]
    text = json.dumps(verdict(request, turns)) if model == "grader" else answer(model, turns)
    message = {"role": "assistant", "content": text}
    usage = dict.fromkeys(("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens"), 1)
    common = {"id": "1", "model": model, "usage": usage}
    if path.endswith("/messages"):
        content = [{"type": "text", "text": text}]
        return common | message | {"type": "message", "content": content, "stop_reason": "end_turn"}
    if path.endswith("/responses"):
        item = message | {"type": "message", "content": [{"type": "output_text", "text": text}]}
        return common | {"status": "completed", "output": [item]}
    if path == "/api/chat":
        return common | {"message": message, "done": True}
    return common | {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}


class Model(BaseHTTPRequestHandler):
    """It is also the HTTPS proxy and refuses that role, as promptfoo calls home even with telemetry off."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        body = json.dumps(reply(self.path, request)).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def environment(folder, url):
    return {f"PROMPTFOO_DISABLE_{name}": "1" for name in SWITCHED_OFF} | {
        "HTTPS_PROXY": url,
        "NO_PROXY": "127.0.0.1",
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "HOME": str(folder),
        "EVALFLEET_HOME": str(folder / ".evalfleet"),
        "PROMPTFOO_PYTHON": sys.executable,
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": "dummy",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "OLLAMA_BASE_URL": url,
    }


def both(config, promptfoo, url):
    """Each tool's (verdict, output), for each test and target."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(config.parent, folder, dirs_exist_ok=True)

        def run(*command, codes=(0,)):
            done = subprocess.run(
                command, cwd=folder, env=environment(folder, url), capture_output=True, text=True
            )
            if done.returncode not in codes:
                sys.exit(f"{config.name}: {command} ended with {done.returncode}\n{done.stdout}{done.stderr}")
            return done.stdout

        run(EVALFLEET, "import", "promptfoo", config.name, "--out", "out/suite.yaml")
        run(EVALFLEET, "run", "out/suite.yaml", codes=(0, 1))
        trials = in_order(map(json.loads, run(EVALFLEET, "export").splitlines()), folder / "out/suite.yaml")
        run(
            *promptfoo,
            "eval",
            "-c",
            config.name,
            "-o",
            "theirs.json",
            "--no-cache",
            "--no-table",
            codes=(0, 100),
        )
        results = json.loads((folder / "theirs.json").read_text())["results"]["results"]
    theirs = {}
    for result in sorted(results, key=lambda result: (result["testIdx"], result["promptIdx"])):
        mark = "P" if result["success"] else "F" if result["failureReason"] == 1 else "E"
        theirs.setdefault(result["testIdx"], []).append((mark, (result.get("response") or {}).get("output")))
    return [[(one["status"][0].upper(), one["output"]) for one in row] for row in trials], [*theirs.values()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--save", action="store_true")
    parser.add_argument("--only", default="", help="configurations whose name starts with this")
    parser.add_argument("promptfoo", nargs="+")
    arguments = parser.parse_args()
    saved = json.loads(VERDICTS.read_text()) if VERDICTS.exists() else {}
    agreed = total = 0
    with ThreadingHTTPServer(("127.0.0.1", 0), Model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        for config in (config for config in CONFIGS if config.name.startswith(arguments.only)):
            ours, theirs = both(config, arguments.promptfoo, f"http://127.0.0.1:{server.server_port}")
            pairs = [pair for rows in zip(ours, theirs, strict=True) for pair in zip(*rows, strict=True)]
            for number, (one, other) in enumerate(pairs, 1):
                if one != other:
                    print(f"  result {number}: evalfleet {one}, promptfoo {other}")
            same = sum(one == other for one, other in pairs)
            agreed, total = agreed + same, total + len(pairs)
            print(f"{config.name}: {same} of {len(pairs)} agree", flush=True)
            saved[config.name] = " ".join("".join(mark for mark, _ in row) for row in theirs)
            if arguments.save:
                VERDICTS.write_text(json.dumps(saved, indent=2, sort_keys=True) + "\n")
        server.shutdown()
    print(f"{agreed} of {total} results agree in output and verdict")
    sys.exit(agreed != total)


if __name__ == "__main__":
    main()
