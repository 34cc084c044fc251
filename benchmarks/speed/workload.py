"""An invented staff table of any size, and questions about it of which no two are worded alike."""

import csv
import itertools
import random

SYLLABLES = [a + b + c for a in "bdfghklmnprstvw" for b in "aeiou" for c in ("", "n", "r", "l")]
GIVEN = ["Ada", "Ben", "Carla", "Elif", "Femi", "Hana", "Ivo", "Kira", "Leo", "Nils", "Olga", "Raj", "Sara", "Vera"]
ASK = {
    "Job title": ["what is {}'s job title", "what job does {} have", "what does {} work as", "the role of {}"],
    "Department": ["which department is {} in", "what is the department of {}", "{}'s department", "which team has {}"],
    "Manager": ["who manages {}", "who is {}'s manager", "who is the boss of {}", "who does {} report to"],
    "Office": ["which office does {} use", "where is {}'s office", "where does {} sit", "the office of {}"],
    "Start date": ["when did {} start", "what is {}'s start date", "when did {} join", "since when is {} here"],
    "Salary": ["what is the salary of {}", "how much does {} earn", "what is {} paid", "{}'s salary"],
    "Phone": ["what is {}'s phone number", "which number reaches {}", "the phone of {}", "how do I phone {}"],
    "Birthplace": ["where was {} born", "what is the birthplace of {}", "where does {} come from", "{}'s birthplace"],
    "University": ["where did {} study", "which university did {} attend", "{}'s university", "the college of {}"],
    "Language": ["which language does {} speak", "what is {}'s language", "what does {} speak", "the language of {}"],
}
BEFORE = ["", "so", "hi,", "ok", "well,", "please,", "tell me", "quickly,", "hello,", "remind me", "I wonder", "say,"]
BEFORE += ["hey", "sorry,", "now", "right,", "question:", "check"]
AFTER = ["", "please", "again", "now", "exactly", "then", "today", "currently", "officially", "really", "anyway"]
AFTER += ["here", "thanks", "actually", "precisely"]
WORDS = {
    "Job title": ["Analyst", "Engineer", "Designer", "Accountant", "Buyer", "Chemist", "Editor", "Planner"],
    "Department": ["Finance", "Research", "Logistics", "Marketing", "Legal", "Support", "Security", "Facilities"],
    "Language": ["Dutch", "Hindi", "Polish", "Spanish", "Swahili", "Korean", "Turkish", "Welsh"],
}


def table(facts, seed=0):
    """Rows of ten facts each."""
    rng = random.Random(seed)

    def word():
        return "".join(rng.choices(SYLLABLES, k=3)).capitalize()

    names = {}
    while len(names) < facts // len(ASK):
        names[f"{rng.choice(GIVEN)} {word()}"] = None
    names, places = list(names), [word() for _ in range(200)]
    return [
        {"Name": name}
        | {column: rng.choice(values) for column, values in WORDS.items()}
        | {
            "Manager": names[number // 8 - 1],
            "Office": f"{rng.choice('ABCD')}-{rng.randrange(100, 400)}",
            "Start date": f"{rng.randrange(1995, 2026)}-{rng.randrange(1, 13):02}-{rng.randrange(1, 29):02}",
            "Salary": str(rng.randrange(300, 1500) * 100),
            "Phone": f"555-{number:06}",
            "Birthplace": rng.choice(places),
            "University": f"{rng.choice(places[:40])} Institute",
        }
        for number, name in enumerate(names)
    ]


def questions(rows, count, seed=0, plain=False):
    """Labelled questions. Unless `plain`, they differ even with the name taken out, so no wording can be reused."""
    rng, forms = random.Random(seed), [(column, form) for column, own in ASK.items() for form in own]
    if plain:
        wordings = [("", form, "") for form in rng.choices(forms, k=count)]
    else:
        wordings = rng.sample(list(itertools.product(BEFORE, forms, AFTER)), count)
    asked = []
    for before, (column, form), after in wordings:
        row = rng.choice(rows)
        question = f"{before} {form.format(row['Name'])} {after}".strip() + "?"
        asked.append({"question": question, "subject": row["Name"], "relation": column, "answers": [row[column]]})
    return asked


def write_training(path, asked):
    return write_csv(path, [{name: row[name] for name in ("question", "subject", "relation")} for row in asked])


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path
