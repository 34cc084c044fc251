"""The gain from 0, 2 and 5 taught examples a relation, on KBs whose schemas were left out of `general`'s training.

Each column has eight model-written ways to ask for it. The examples are some of them, and the test questions three
others, about other things. Half of the left-out schemas guided the design (`--half dev`), and half only measure it.
"""

import argparse
import random
import re

import mlta
from mlta.training import schema_files
from mlta.training.metrics import accuracies


def scenario(path, cryptic):
    """Facts, five examples for each taught column, and (kind, question, subject, relation) to test.

    With `cryptic`, every third column has a meaningless heading and is the only one taught, and one in six is missing.
    """
    schema, rng = schema_files.read_schema(path), random.Random(path.name)
    things, facts = schema_files.populate(schema, rng)
    headings, examples, tests = {}, [], []
    for number, (name, column) in enumerate(schema.columns.items()):
        kind = "taught" if number % 3 == 0 or not cryptic else "refused" if number % 6 == 1 else "untaught"
        if kind != "refused":
            headings[name] = f"col_{number}" if cryptic and kind == "taught" else name
        subjects = sorted({subject for subject, relation, _ in facts if relation == name})
        rng.shuffle(subjects)
        templates = rng.sample(column.ask, len(column.ask))
        if len(subjects) > 1:
            asked = [(template, rng.choice(subjects[1:])) for template in templates[5:]]
            tests += [(kind, template.replace("{s}", own), own, headings.get(name)) for template, own in asked]
            if kind == "taught":
                row = {"relation": headings[name], "inverse": False}
                examples.append([row | {"question": own.replace("{s}", subjects[0])} for own in templates[:5]])
    for template in schema.refuse:
        tests.append(("refused", re.sub(r"\{(\w+)\}", lambda slot: rng.choice(things[slot[1]]), template), None, None))
    return [(subject, headings[name], value) for subject, name, value in facts if name in headings], examples, tests


def outcome(test, result):
    kind, _, subject, relation = test
    answered = result["status"] == "answered"
    right = answered and (result["subject"], result["relation"], result["inverse"]) == (subject, relation, False)
    return {kind: not answered if kind == "refused" else right} | ({"precision": right} if answered else {})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="general")
    parser.add_argument("--half", choices=["dev", "test"], default="test")
    args = parser.parse_args()
    paths = [path for path in sorted(schema_files.FOLDER.glob("*.toml")) if schema_files.read_schema(path).left_out]
    paths = paths[args.half == "test" :: 2]
    base = mlta.pipeline(model=args.model)
    for cryptic in (True, False):
        outcomes = {0: [], 2: [], 5: []}
        for facts, examples, tests in (scenario(path, cryptic) for path in paths):
            qa = base.with_knowledge_base(facts)
            for count, own in outcomes.items():
                qa.teach([row for rows in examples for row in rows[:count]])
                own += map(outcome, tests, qa([question for _, question, _, _ in tests]))
        print("Meaningless headings, taught:" if cryptic else "Ordinary headings, all taught:")
        for count, own in outcomes.items():
            counts = (
                f"{name} {one['accuracy']:.1%} of {one['total']}" for name, one in sorted(accuracies(own).items())
            )
            print(f"  {count} examples: {', '.join(counts)}")


if __name__ == "__main__":
    main()
