import pytest
from test_readers_support import read, write

from mlta.errors import InputError

FACTS = {("Oslo", "country", "Norway"), ("Oslo", "code", "0042"), ("Bergen", "country", "Norway")}
BODY = "Oslo,country,Norway\nOslo,code,0042\nBergen,country,Norway\n"


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", " "])
@pytest.mark.parametrize("header", ["", "s,p,o\n", "Head,Relation,Tail\n", "node1,label,node2\n"])
def test_separators_and_headers(tmp_path, separator, header):
    assert read(write(tmp_path, "kb.txt", (header + BODY).replace(",", separator))).links == FACTS


def test_column_order(tmp_path):
    assert read(write(tmp_path, "a.csv", "target,label,source\nb,r,a\n")).facts == {("a", "r", "b")}
    assert ("a", "part_of", "b") in read(write(tmp_path, "b.csv", "a,b,part_of\nb,c,part_of\nc,d,part_of\n")).facts


@pytest.mark.parametrize(
    "text",
    ["Oslo,capital_of,Norway\n", "Oslo,is in,Norway\nRome,founded by,Romulus\n", "Oslo,Mayor,Ann\nRome,Mayor,Bo\n"],
)
def test_small_headerless_triples(tmp_path, text):
    assert len(read(write(tmp_path, "kb.csv", text)).links) == text.count("\n")


@pytest.mark.parametrize(
    "text",
    [
        "fruit,colour,taste\napple,red,sweet\ncherry,red,sour\n",
        "Fruit,colour,Price\nApple,red,1\nCherry,red,2\n",
        "Fruit,Hue,Taste\nApple,red,sweet\nFruit,Hue,Taste\nCherry,red,sour\n",
        "Name,Team,City\nAnn,Sales,Oslo\nBo,Sales,Rome\n",
    ],
)
def test_three_columns_that_are_wide(tmp_path, text):
    assert "wide table" in read(write(tmp_path, "kb.csv", text)).said


def test_titles_blanks_footers_and_lines(tmp_path):
    text = 'Cities\n\ns,p,o\nOslo,motto,"a,\nb"\n,,\nOslo,size,NA\nOslo,mayor,\n\nExported today\n'
    result = read(write(tmp_path, "kb.csv", text))
    assert [(row["object"], row["line"]) for row in result.rows] == [("a,\nb", 4), ("NA", 7)]
    assert all(note in result.said for note in ("1 title line", "1 empty value", "1 footer line"))


def test_quotes_in_plain_tsv_are_text(tmp_path):
    result = read(write(tmp_path, "kb.tsv", 's\tp\to\na\tsaid\t"No" twice\nb\tsaid\t"open\nc\tsaid\tx\n'))
    assert {o for _, _, o in result.facts} == {'"No" twice', '"open', "x"}


@pytest.mark.parametrize("row", ["a,b", "a", "a,b,c,d", ",b,c", 'a,b,"c'])
def test_bad_rows(tmp_path, row):
    with pytest.raises(InputError, match=r"kb\.csv, line 5"):
        read(write(tmp_path, "kb.csv", f"s,p,o\n{BODY}{row}\n{BODY}"))


def test_naming_relations():
    result = read([("Oslo", "alsoKnownAs", "Tiger City"), ("Q1", "aka", "Bo"), ("Q1", "label", "Robert")])
    assert result.names("Oslo") == ["Oslo", "Tiger City"]
    assert result.names("Q1")[0] == "Robert"
    assert result.values("Oslo", "alsoKnownAs") == {"Tiger City"}


@pytest.mark.parametrize("names", ["id,name\nQ1,Oslo\nQ2,Norway", "Q1\tOslo\nQ2\tNorway", "label,id\nOslo,Q1"])
def test_names_table(tmp_path, names):
    result = read(write(tmp_path, "names.txt", names), write(tmp_path, "kb.csv", "s,p,o\nQ1,in,Q2"))
    assert result.names("Q1") == ["Oslo"]
    assert result.facts == {("Q1", "in", "Q2")}


def test_wide_table_about_the_graph(tmp_path):
    result = read(write(tmp_path, "nodes.csv", "id,name,size\n1,Oslo,7\n2,Norway,9"), [(1, "in", 2)])
    assert result.names("1") == ["Oslo"]
    assert result.values("1", "size") == {"7"}


def test_bad_triple_from_python():
    with pytest.raises(InputError, match="row 2"):
        read([("a", "b", "c"), ("a", "b")])


def test_headerless_triples_with_the_object_first(tmp_path):
    text = "".join(",".join(line.split(",")[::-1]) + "\n" for line in (BODY + "Bergen,code,0055").splitlines())
    assert read(write(tmp_path, "kb.csv", text)).facts == FACTS | {("Bergen", "code", "0055")}
    books = (
        "1984,author,Orwell\nBurmese Days,author,Orwell\n1984,genre,Novel\nBurmese Days,genre,Novel\nEmma,genre,Novel"
    )
    assert ("1984", "author", "Orwell") in read(write(tmp_path, "kb.csv", books)).facts


def test_a_first_triple_in_capitals_is_no_header(tmp_path):
    assert len(read(write(tmp_path, "kb.csv", "OSLO,COUNTRY,NORWAY\n" + BODY)).links) == 4
