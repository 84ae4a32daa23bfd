"""Loading each file format, sampling logs, and importing from promptfoo.

JSON Lines and plain logs go to 200,000. The others stop at 20,000, and the import at 2,000.
"""

import csv
import gzip
import json
import multiprocessing
import random
from datetime import UTC, datetime

from .engine import LOGGED, orders

WEEK_START, WEEK_S = datetime(2026, 3, 2, tzinfo=UTC).timestamp(), 7 * 86400
WORDS = {
    "given": "Maria Kenji Priya Tom Amara Lucas Ingrid Omar Chloe Mateo Hana Victor Nadia Sean Leila Ivan",
    "family": "Lopez Sato Nair Becker Okafor Silva Berg Haddad Martin Rossi Kim Novak Walsh Chen Dubois Khan",
    "item": "jacket lamp kettle monitor backpack blender sofa camera printer mattress helmet charger desk rug",
    "look": "blue small large wooden black cheap new second leather green folding spare white heavy",
    "fault": "broken scratched late missing wet damaged faulty stained bent noisy incomplete cracked",
    "day": "Monday Tuesday Wednesday Thursday Friday Saturday Sunday",
    "span": "two three four five six seven ten twelve",
    "remedy": "refund replacement repair voucher discount label receipt credit",
    "place": "office garage kitchen shop depot locker warehouse studio",
    "姓": "佐藤 鈴木 高橋 田中 伊藤 渡辺 山本 中村 小林 加藤",
    "品": "上着 照明 電気ケトル モニター 椅子 本棚 カメラ 掃除機 寝具 充電器 机 時計",
    "状態": "破損 汚れ 初期不良 欠品 色違い 傷",
    "対応": "返金 交換 修理 再送 点検",
}
QUESTIONS = (
    "Where is the {look} {item} from order {n}? It should have reached my {place} {span} days ago.",
    "Hello, this is {given} {family}. My {look} {item} came {fault}, and I want a {remedy}.",
    "Please send the {remedy} for the {look} {item} to buyer{n}@example.com.",
    "Does the warranty cover a {look} {item} that was {fault} after {span} weeks in the {place}?",
    "Ordered a {look} {item} on {day} and it is {fault}. Can {given} collect a {remedy} at the {place}?",
)
ANSWERS = (
    "Your {look} {item} left our {place} on {day}. Delivery of a {look} {item} takes {span} days.",
    "Thanks, {given}. I have asked for a {remedy} for the {fault} {item}, which takes {span} days.",
    "Sorry that the {look} {item} was {fault}. A {remedy} for order {n} will reach you in {span} days.",
    "Bring the {fault} {item} to our {place} within {span} weeks. Staff there will offer a {remedy} for the {item}.",
)
JAPANESE = (
    "{姓}と申します。注文{n}の{品}に{状態}がありましたので、{対応}をお願いします。",
    "{品}の{状態}について、{対応}の手順を buyer{n}@example.com へお送りしました。",
    "{姓}様、{品}の{対応}には一週間ほどかかります。",
)


def varied(templates, count, sentences, chance):
    """So many that a sample's texts differ: a sentence that recurs is masked only once."""
    words = {slot: choices.split() for slot, choices in WORDS.items()}

    def sentence():
        return chance.choice(templates).format(
            n="{n}", **{slot: chance.choice(words[slot]) for slot in words}
        )

    return [" ".join(sentence() for _ in range(sentences)) for _ in range(count)]


def requests(count, questions=QUESTIONS, answers=ANSWERS, sentences=1):
    """A week of traffic in which one request in a hundred is delivered twice."""
    chance = random.Random(0)
    asked, answered = (
        varied(t, min(count, 20_000 // sentences), sentences, chance) for t in (questions, answers)
    )
    row = None
    for n in range(count):
        if n % 100 != 99:
            row = {
                "id": f"req-{n}",
                "timestamp": datetime.fromtimestamp(WEEK_START + n * WEEK_S // count, UTC).isoformat(),
                "input": chance.choice(asked).replace("{n}", str(n)),
                "output": chance.choice(answered).replace("{n}", str(n)),
                "channel": chance.choice(("web", "app", "email")),
            }
        yield row


def langfuse_traces(count):
    """`count` rows, in traces of a root and nine tools."""
    for request in requests(count // 10):
        shared = {"trace_id": request["id"], "start_time": request["timestamp"]}
        for n in range(9):
            tool = {"id": f"s{n}", "parent_observation_id": "root", "type": "TOOL", "name": "look_up"}
            yield shared | tool | {"input": json.dumps({"query": request["input"]}), "output": "found"}
        yield shared | {"id": "root", "input": request["input"], "output": request["output"]}


def conversations(count):
    for case in orders(count):
        turns = [{"role": role, "content": case["answer"]} for role in ("user", "assistant") * 5]
        yield {"input": turns, "expected": case["expected"], "answer": "", "tags": [*"abcdefghijklmnopqrst"]}


def save(path, rows):
    """In a child, since a command's peak memory counts from that of the process that starts it."""
    (child := multiprocessing.get_context("fork").Process(target=write, args=(path, rows))).start()
    child.join()
    assert child.exitcode == 0


def write(path, rows):
    if ".jsonl" in path.suffixes:
        with gzip.open(path, "wt", 1) if path.suffix == ".gz" else path.open("w") as file:
            file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    elif path.suffix == ".json":
        path.write_text(json.dumps(list(rows), indent=2))
    elif path.suffix == ".yaml":
        with path.open("w") as file:
            for row in rows:
                lines = [f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in row.items()]
                print("- " + "\n  ".join(lines), file=file)
    elif path.suffix == ".parquet":
        import pyarrow.parquet

        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(list(rows)), path)
    elif path.suffix == ".csv":
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(grid(rows))
    else:
        import openpyxl

        sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
        for cells in grid(rows):
            sheet.append(cells)
        book.save(path)


def grid(rows):
    for n, row in enumerate(rows):
        yield from [list(row)] * (n == 0)
        yield [json.dumps(value) if isinstance(value, list) else value for value in row.values()]


def load(bench, feature, file, rows):
    """The gate matches only the last case, so the check passes only if the file is read to its end."""
    if bench.wants(feature):
        last = bench.size - 1
        save(
            bench.folder / file,
            (row | {"tags": ["last"]} if n == last else row for n, row in enumerate(rows)),
        )
        keys = {"targets": LOGGED, "gates": [{"tag": "last", "min_pass_rate": 1}]}
        bench.command(feature, "check", bench.suite("load", [], datasets={"all": file}, **keys))


def sample(bench, feature, file, rows, *options, size=1000, rows_each=1):
    if bench.wants(feature):
        save(bench.folder / file, rows)
        bench.command(feature, "sample", file, "--size", size, "--out", "sample.jsonl", *options)
        text = (bench.folder / "sample.jsonl").read_text()
        assert "@example.com" not in text and (options or "<NAME_1>" in text)
        delivered = bench.size // rows_each
        weights = [json.loads(line)["weight"] for line in text.splitlines()]
        assert round(sum(weights)) == delivered - delivered // 100


def import_promptfoo(bench, feature):
    tests = [
        {
            "vars": {"question": case["answer"], "order": case["expected"]},
            "assert": [
                {"type": "icontains", "value": "{{order}}"},
                {"type": "not-regex", "value": rf"\b{case['total']}\b"},
                {"type": "llm-rubric", "value": f"Mentions order {case['expected']}"},
            ],
        }
        for case in orders(bench.size)
    ]
    save(bench.folder / "tests.yaml", tests)
    config = {
        "prompts": ["Answer: {{question}}"],
        "providers": ["openai:target"],
        "tests": "file://tests.yaml",
    }
    (bench.folder / "promptfoo.json").write_text(json.dumps(config))
    bench.command(feature, "import", "promptfoo", "promptfoo.json", "--out", "imported.yaml")
    assert (bench.folder / "imported.cases.yaml").read_text().count("- id: ") == bench.size


def measure(bench):
    size = bench.size
    load(bench, "Load JSON Lines", "cases.jsonl", orders(size))
    sample(bench, "Sample 1,000 short messages", "log.jsonl", requests(size))
    if size <= 20_000:
        load(bench, "Load conversations with 20 tags and no id", "turns.jsonl", conversations(size))
        for name in ("CSV", "JSON", "YAML", "xlsx", "Parquet"):
            load(bench, f"Load {name}", f"cases.{name.lower()}", orders(size))
        long, japanese = requests(size, sentences=25), requests(size, JAPANESE, JAPANESE)
        sample(bench, "Sample 100 messages of 4 kB, gzipped", "long.jsonl.gz", long, size=100)
        sample(bench, "Sample 200 Japanese messages from CSV", "log.csv", japanese, size=200)
        feature, traces = "Sample 200 traces, patterns only", langfuse_traces(size)
        sample(bench, feature, "traces.jsonl", traces, "--patterns-only", size=200, rows_each=10)
    if size <= 2000 and bench.wants("Import from promptfoo"):
        import_promptfoo(bench, "Import from promptfoo")
