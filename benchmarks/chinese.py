"""Trains on Chinese questions about an invented table, from scratch and from a multilingual encoder.

The table and the questions are model-written. The test questions are about other people than the training ones.
"""

import argparse
import json
import random
from pathlib import Path

from benchmarks.runs import measured, print_table, trained
from benchmarks.speed.workload import write_csv

ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
VALUES = {
    "城市": "杭州 成都 西安 青岛",
    "部门": "财务部 研发部 法务部",
    "电话": "5550101 5550177 5550142",
    "工资": "9000 12000 15500",
    "生日": "3月5日 7月21日 11月2日",
    "母校": "东湖大学 北岭学院",
}
# Four wordings for training, then two that only the test has.
WORDINGS = {
    "城市": "{}住在哪里 {}在哪个城市 {}的城市是什么 {}家在哪儿 {}居住在什么地方 {}定居何处",
    "部门": "{}在哪个部门 {}属于什么部门 {}的部门是哪个 {}在哪个团队 {}归哪个科室 {}隶属哪一组",
    "电话": "{}的电话是多少 怎么给{}打电话 {}的号码是什么 {}电话几号 {}的手机号呢 拨什么号能找到{}",
    "工资": "{}的工资是多少 {}挣多少钱 {}每月收入多少 {}工资多高 {}的薪水呢 {}的报酬有多少",
    "生日": "{}的生日是哪天 {}什么时候出生 {}哪天过生日 {}生日几号 {}的出生日期呢 {}是何时诞生的",
    "母校": "{}的母校是哪所 {}在哪里上的大学 {}毕业于哪所学校 {}读的什么学校 {}在哪儿念的书 {}曾就读何处",
}


def write_data(folder: Path) -> None:
    rng, names = random.Random(0), [a + b + c for a in "赵孙周吴郑冯" for b in "文晓" for c in "敏杰琳涛"]
    rng.shuffle(names)
    rows = [{"姓名": name} | {key: rng.choice(own.split()) for key, own in VALUES.items()} for name in names]
    write_csv(folder / "kb.csv", rows)
    parts = {"train": (rows[:36], slice(4), 10), "seen": (rows[36:], slice(4), 5), "new": (rows[36:], slice(4, 6), 10)}
    for part, (people, wordings, count) in parts.items():
        asked = [
            {"question": wording.format(row["姓名"]) + "？", "subject": row["姓名"], "relation": column}
            for column, own in WORDINGS.items()
            for wording in own.split()[wordings]
            for row in rng.sample(people, count)
        ]
        (folder / f"{part}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in asked))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    write_data(out)
    kb, rows = ["--kb", out / "kb.csv"], []
    for name, recipe in {"character": ["mlta"], "multilingual": ["finetune", "--model", ENCODER]}.items():
        model = trained(out / name, *recipe, *kb, "--data", out / "train.jsonl")
        rows.append(
            [name, *(measured(model, own, *kb, "--data", out / f"{own}.jsonl")["joint"] for own in ("seen", "new"))]
        )
    print_table("Joint accuracy (%)", ["Model", "Wordings of the training", "New wordings"], rows)


if __name__ == "__main__":
    main()
