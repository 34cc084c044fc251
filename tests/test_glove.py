import gzip
import zipfile

import pytest

import mlta
from mlta.training import glove
from mlta.training.glove import read_glove

CASED = "the 1 2\nParis 3 4\n. . . 5 6\nat name@domain.com 7 8\nparis 9 10\nat 11 12\nRome 13 14\nzebra 15 16\n"


def read(path, words=(), frequent=100, width=None):
    return {word: vector.tolist() for word, vector in read_glove(str(path), words, frequent, width).items()}


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return path


def test_text_and_packed_files_read_alike_and_tokens_with_spaces_shift_nothing(tmp_path):
    (tmp_path / "g.txt").write_text(CASED)
    (tmp_path / "g.vec").write_bytes(("8 2\n" + CASED.replace("\n", " \r\n")).encode())
    (tmp_path / "g.txt.gz").write_bytes(gzip.compress(CASED.encode()))
    zipped(tmp_path / "g.zip", {"glove.840B.2d.txt": CASED, "__MACOSX/._glove.840B.2d.txt": "junk"})
    zipped(tmp_path / "unnamed.zip", {"vectors.txt": CASED})
    for path in tmp_path.iterdir():
        assert read(path) == {"the": [1, 2], "paris": [9, 10], "at": [11, 12], "rome": [13, 14], "zebra": [15, 16]}, (
            path
        )


def test_frequent_words_are_kept_beside_the_training_words(tmp_path):
    (tmp_path / "g.txt").write_text(CASED)
    rows = [{"question": "is Up a zebra", "subject": "Up", "relation": "kind"}]
    model, processor = mlta.new_matchpyramid(rows, str(tmp_path / "g.txt"), frequent_words=2)
    ids = processor.tokenizer.get_vocab()
    assert model.words.weight[[ids["the"], ids["zebra"]]].tolist() == [[1, 2], [15, 16]]
    assert model.config.embedding_size == 2 and "kind" in ids and "rome" not in ids


def test_a_zip_gives_its_widest_vectors_or_those_asked_for(tmp_path):
    path = zipped(tmp_path / "g.zip", {"glove.6B.10d.txt": "a" + " 1" * 10, "glove.6B.2d.txt": "a 1 1"})
    assert (len(read(path)["a"]), len(read(path, width=2)["a"])) == (10, 2)
    with pytest.raises(mlta.InputError, match=r"widths are \[2, 10\]"):
        read(path, width=3)


def test_a_name_is_fetched_from_the_hub_and_checked(tmp_path, monkeypatch):
    path, asked = zipped(tmp_path / "g.zip", {f"glove.6B.{n}d.txt": "a" + " 1" * n for n in (50, 300)}), []
    monkeypatch.setattr(glove, "hf_hub_download", lambda *name: asked.append(name) or path)
    with pytest.raises(mlta.InputError, match="wrong checksum"):
        read(glove.DEFAULT_GLOVE)
    monkeypatch.setattr(glove, "SHA256", {})
    assert [len(read(name)["a"]) for name in (glove.DEFAULT_GLOVE, "glove.6B.50d", "glove.840B")] == [300, 50, 300]
    assert asked[-2:] == [("stanfordnlp/glove", "glove.6B.zip"), ("stanfordnlp/glove", "glove.840B.300d.zip")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "a 1 2\nb 1\n", "line 2"),
        ("g.txt", "a 1 2\nb 1 nan\n", "line 2"),
        ("g.txt", "question,answer\n", "line 1"),
        ("g.txt", "", "no word vectors"),
        ("g.txt", "a 1 2 3\n", "width 3, not 2"),
        ("g.zip", "a 1 2\n", "damaged"),
    ],
)
def test_a_bad_file_is_named(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(mlta.InputError, match=message):
        read(tmp_path / name, width=2)


def test_words_are_split_as_in_glove_and_by_character_without_spaces():
    words = mlta.GloveTokenizer.from_words().split("Who doesn’t like <e>'s co-star, 夜の海?")
    assert words == ["who", "does", "n't", "like", "<e>", "'s", "co", "-", "star", ",", "夜", "の", "海"]
