"""An invented staff list, and labelled questions about it in the files that users bring."""

import csv
from pathlib import Path

import openpyxl
from conftest import write_lines

PEOPLE = ["Ann Reed", "Bo Lund", "Cyrus Vale", "Dina Okoro", "Emil Strand", "Fay Whitlock", "Gus Marlow", "Hana Ito"]
TOWNS = ["Oslo", "Leeds", "Porto", "Ghent"]
STAFF = [
    {"Name": name, "Office": TOWNS[n % 4], "Phone": f"555-01{n}7", "X7": f"K{n + 2}{n}", "Reports to": PEOPLE[n // 2]}
    for n, name in enumerate(PEOPLE)
]
STAFF[0]["Reports to"] = ""
WORDINGS = {
    "Office": ["where does {} work?", "which town is {} based in?"],
    "Phone": ["how do I ring {}?", "what number can I call {} on?"],
    "X7": ["which locker does {} use?", "where does {} keep a coat?"],
    "Reports to": ["who does {} report to?", "who is the boss of {}?"],
}


def questions(*labels, people=STAFF[:6]):
    """A row for each wording and person, with these of `subject`, `relation` and `answer`."""
    return [
        {"question": wording.format(person["Name"])} | {name: known[name] for name in labels}
        for person in people
        for relation, wordings in WORDINGS.items()
        for wording in wordings
        if (known := {"subject": person["Name"], "relation": relation, "answer": person[relation]})["answer"]
    ]


def write_table(path: Path, rows):
    """In the format that the suffix names."""
    if path.suffix == ".jsonl":
        return write_lines(path, rows)
    header = list(dict.fromkeys(name for row in rows for name in row))
    lines = [header, *([row.get(name) for name in header] for row in rows)]
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for line in lines:
            book.active.append(line)
        book.save(path)
    else:
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(lines)
    return path
