import csv
import datetime
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from test_readers_support import read, write

from mlta.errors import InputError


def table(folder, *rows, name="kb.csv"):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return write(folder, name, text.getvalue())


def test_values_links_aliases_and_namesakes(tmp_path):
    text = "Crew\n\nBadge;Name;Nickname;Mentor;Load\n00042;Zoë Ash;Zo;;3,10\n7;Bo Elm;;Zoë Ash;NA\n"
    text += "8;Bo Elm;;Bo Elm;1,5\n8;Bo Elm;;Bo Elm;1,5\nTotal;;;;4,6\n"
    result = read(write(tmp_path, "kb.csv", text.encode("cp1252")))
    assert result.names("Zoë Ash") == ["Zoë Ash", "Zo"]
    assert {o for s, _, o in result.facts if s == "Zoë Ash"} == {"00042", "Zo", "3,10"}
    assert result.links == {("Bo Elm (kb.csv, line 5)", "Mentor", "Zoë Ash")}
    assert all(note in result.said for note in ("names in 'Name'", "3 rows", "1 repeated row", "1 footer line"))


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("SKU,Product,Price\nSKU-104,Lamp,3\nSKU-105,Desk,4", ["Lamp", "SKU-104"]),
        ("id,Author,Title\n17,Ann Ash,Emma\n18,Bo Elm,Kim", ["Emma"]),
        ("Employee,Title,Age\nAnn Ash,Cook,3\nBo Elm,Pilot,4", ["Ann Ash"]),
        ("First name,Last name,Age\nAnn,Ash,3\nBo,Elm,4", ["Ann Ash"]),
        ("Name,Surname,Age\nAnn,Ash,3\nBo,Elm,4", ["Ann Ash"]),
        ("Server,Owner,RAM\ndb-01,Ann Ash,3\ndb-02,Bo Elm,4", ["db-01"]),
        ("Rank,Peak,Height\n1,Everest,8849\n2,Lhotse,8516", ["Everest"]),
        ("Country,Capital\nNorway,Oslo\nItaly,Rome", ["Norway"]),
    ],
)
def test_name_column(tmp_path, text, names):
    assert read(write(tmp_path, "kb.csv", text)).names(names[0]) == names


def test_options_overrule(tmp_path):
    path = write(tmp_path, "kb.csv", "Name,Latin,Local\nOak,Quercus,Eik\nAsh,Fraxinus,Ask")
    assert read(path, name_column="latin", alias_columns=("Local",)).names("Quercus") == ["Quercus", "Eik"]
    with pytest.raises(InputError, match=r"--name-column 'Greek'.*'Latin'"):
        read(path, name_column="Greek")


def test_missing_header(tmp_path):
    path = write(tmp_path, "kb.csv", "Ann,31,Oslo,Cook\nBo,42,Rome,Pilot")
    with pytest.raises(InputError, match=r"line 1.*--no-header"):
        read(path)
    assert read(path, header=False).values("Ann", "column 2") == {"31"}


@pytest.mark.parametrize("units", [",kg,m2", "Unit,(kg),[m2]", "-,kg,"])
def test_a_row_of_units_is_no_thing(tmp_path, units):
    result = read(write(tmp_path, "kb.csv", f"Name,Mass,Area\n{units}\nAnn,3,1\nBo,4.5,\n"))
    assert result.facts == {("Ann", "Mass", "3"), ("Ann", "Area", "1"), ("Bo", "Mass", "4.5")}
    assert "units on line 2" in result.said


@pytest.mark.parametrize("first", ["Cy,n/a,n/a", ",7,", ",kg,red", "(untitled),,", "Unit,,"])
def test_a_first_row_that_only_looks_like_units_stays(tmp_path, first):
    assert "3 rows" in read(write(tmp_path, "kb.csv", f"Name,Mass,Hue\n{first}\nAnn,3,red\nBo,4,tan\n")).said


def test_half_a_character_becomes_a_question_mark(tmp_path):
    assert read([{"name": "Ann", "a\ud800": "b\ud800"}]).facts == read([("Ann", "a\ud800", "b\ud800")]).facts
    assert read(table(tmp_path, ("Name", "Kit"), ("Ann", "['a', '\\ud800']"))).values("Ann", "Kit") == {"a", "?"}


def test_unquoted_separator(tmp_path):
    text = "Name,Age,City\nAnn,3,Oslo\nBo,4,1 Via Roma, Rome, Lazio, Italy, EU\nCy,5,Bern\nDi,6,Graz"
    with pytest.raises(InputError, match="line 3"):
        read(write(tmp_path, "kb.csv", text))


@pytest.mark.parametrize(
    ("header", "cells", "first"),
    [
        ("Genre", ["Drama, Crime", "Crime", "Comedy, Drama"], {"Drama", "Crime"}),
        ("Tags", ["red,big", "old,wet"], {"red", "big"}),
        ("Skill", ["C; Go", "Rust"], {"C", "Go"}),
        ("Kit", ["['a, b', 'c']", "[]"], {"a, b", "c"}),
        ("Authors", ["Ash, Ann; Elm, Bo", "Oak, Cy"], {"Ash, Ann", "Elm, Bo"}),
        ("Authors", ["Ash, Ann", "Elm, Bo", "Plato"], None),
        ("Base", ["Austin, Texas", "Dallas, Texas", "Singapore"], None),
        ("Sales", ["1,200", "1,200,300", "200"], None),
        ("Weights", ["1,5 kg", "5 kg"], None),
        ("Address", ["1 Elm St, Oslo", "Oslo"], None),
        ("Starts", ["May 4, 2020", "June 5, 2021", "2020"], None),
        ("Book", ["Eats, Shoots and Leaves", "Emma"], None),
        ("Suppliers", ["Acme, Inc.", "Bolt"], None),
    ],
)
def test_lists(tmp_path, header, cells, first):
    result = read(table(tmp_path, ("Name", header), *zip(["Xa", "Xb", "Xc"], cells, strict=False)))
    assert result.values("Xa", header) == (first or {cells[0]})


def test_keys_link_tables(tmp_path):
    teams = write(tmp_path, "departments.csv", "id,name\n1,Kitchen\n2,Garden")
    people = write(tmp_path, "people.csv", "id,name,dept_id,manager_id,age,tool\n1,Ann,2,,2,T-1\n2,Bo,1,1,1,T-2")
    tools = write(tmp_path, "kit.csv", "code,name,kg\nT-1,Rake,1\nT-2,Pan,2")
    result = read(people, teams, tools)
    assert result.links == {
        ("Ann", "dept_id", "Garden"),
        ("Bo", "dept_id", "Kitchen"),
        ("Bo", "manager_id", "Ann"),
        ("Ann", "tool", "Rake"),
        ("Bo", "tool", "Pan"),
    }
    assert result.names("Ann") == ["Ann"]


@pytest.mark.parametrize(
    ("value", "pattern", "shown"),
    [
        (42, "00000", "00042"),
        (3.1, "0.00", "3.10"),
        (0.1 + 0.2, "General", "0.3"),
        (123456789012, "General", "123456789012"),
        (0.125, "0.0%", "12.5%"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (1234.5, "#,##0.00\\ [$€-1]", "1,234.50 €"),
        (1234.5, '_($* #,##0.00_);_($* (#,##0.00);_($* "-"??_);_(@_)', "$1,234.50"),
        (datetime.date(2020, 3, 4), "dd.mm.yyyy", "04.03.2020"),
        (datetime.date(2020, 3, 4), "d mmm yyyy", "4 Mar 2020"),
        (datetime.date(2020, 3, 4), "mm-dd-yy", "2020-03-04"),
        (datetime.time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (-1234.5, "#,##0;[Red](#,##0)", "(1,235)"),
        (-0.5, '0.0# "kg"', "-0.5 kg"),
        (2.675, "0.00", "2.68"),
        (12345678, '0.0,,"M"', "12.3M"),
        (12345, "0.00E+00", "1.23E+04"),
        (2.75, "# ?/?", "2 3/4"),
        (2125550100, "[<=9999999]###-####;(###) ###-####", "(212) 555-0100"),
        (17, '"INV-"0000', "INV-0017"),
        (datetime.timedelta(hours=26, minutes=3), "[h]:mm:ss", "26:03:00"),
        (datetime.datetime(2020, 3, 4, 5, 6), "[$-409]dddd, mmmm d, yy h:mm;@", "Wednesday, March 4, 20 5:06"),
        (True, "General", "TRUE"),
    ],
)
def test_excel_formats(tmp_path, value, pattern, shown):
    book = openpyxl.Workbook()
    book.active.append(["Name", "Value"])
    book.active.append(["Ann", value])
    book.active["B2"].number_format = pattern
    book.save(tmp_path / "kb.xlsx")
    assert read(tmp_path / "kb.xlsx").values("Ann", "Value") == {shown}


def test_excel_sheets(tmp_path):
    book = openpyxl.Workbook()
    films, people = book.create_sheet("Films"), book.create_sheet("People")
    for row in (["Our films"], [], ["Title", "Director", "Year"], ["Up", "Ann", 1], ["Go", None, 2], [], ["Draft"]):
        films.append([None, *row])
    films.merge_cells("C4:C5")
    for row in (["Name", "Born"], ["Ann", 1970]):
        people.append(row)
    book.save(tmp_path / "kb.xlsx")
    result = read(tmp_path / "kb.xlsx")
    assert result.links == {("Up", "Director", "Ann"), ("Go", "Director", "Ann")}
    assert result.names("Draft") == []
    assert "kb.xlsx[Films]" in result.said
    people["B2"] = "=1+1"
    book.save(tmp_path / "kb.xlsx")
    with pytest.raises(InputError, match="B2"):
        read(tmp_path / "kb.xlsx")


ANN = '"size": 3.10, "ok": true, "no": null, "tags": ["a", "b"], "boss": {"name": "Bo", "at": {"city": "Oslo"}}'


@pytest.mark.parametrize(
    "text",
    [
        '[{"name": "Ann", @},\n {"name": "Bo", "size": 1}]',
        '{"name": "Bo", "size": 1}\n\n{"name": "Ann", @}\n',
        '{"count": 2, "items": [{"name": "Ann", @}, {"name": "Bo", "size": 1}]}',
        '{"Ann": {@}, "Bo": {"size": 1}}',
    ],
)
def test_json(tmp_path, text):
    result = read(write(tmp_path, "kb.json", text.replace("@", ANN)))
    expected = {
        ("size", "3.10"),
        ("ok", "true"),
        ("tags", "a"),
        ("tags", "b"),
        ("boss", "Bo"),
        ("boss at city", "Oslo"),
    }
    assert {(r, o) for s, r, o in result.facts if s == "Ann"} == expected
    assert result.links == {("Ann", "boss", "Bo")}


def test_bad_json(tmp_path):
    with pytest.raises(InputError, match="line 3"):
        read(write(tmp_path, "kb.jsonl", '{"name": "a"}\n{"name": "b"}\n{"name": }\n'))
    for depth in (50, 100_000):
        with pytest.raises(InputError, match="nested"):
            read(write(tmp_path, "kb.json", '[{"name": "a", "b": ' + "[" * depth + "]" * depth + "}]"))


def test_json_triples(tmp_path):
    text = json.dumps([{"subject": "a", "predicate": "r", "object": ["b", "c"]}])
    assert read(write(tmp_path, "kb.json", text)).links == {("a", "r", "b"), ("a", "r", "c")}


@pytest.mark.parametrize("kind", ["parquet", "frame", "dataset"])
def test_typed_tables(tmp_path, kind):
    columns = {"name": ["Ann", "Bo"], "age": [3, None], "tags": [["a", "b"], []]}
    source = data = pa.table(columns | {"since": [datetime.datetime(2020, 3, 4), None]})
    if kind == "parquet":
        pq.write_table(data, source := tmp_path / "kb.parquet")
    elif kind == "frame":
        source = data.to_pandas().set_index("name")
    else:
        source = pytest.importorskip("datasets").Dataset(data)
    expected = {("age", "3"), ("tags", "a"), ("tags", "b"), ("since", "2020-03-04")}
    assert read(source).facts == {("Ann", *pair) for pair in expected}
