"""Small training commands for each kind of model."""

from conftest import make_rows, write_lines
from transformers import BertConfig, BertModel, BertTokenizer

KINDS = ("character", "encoder", "instance")


def tiny_commands(folder):
    """Write 64 training and 21 validation questions and a tiny encoder. No model has dropout unless `--set` adds it."""
    data, base, letters = folder / "data", folder / "base", "abcdefghijklmnopqrstuvwxyz:"
    data.mkdir()
    valid = make_rows(21, 1)
    valid[0]["relation_candidates"] = ["/music/album/artist"]  # No model gets all right, so a miscount shows.
    write_lines(data / "train.jsonl", make_rows(64))
    write_lines(data / "valid.jsonl", valid)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    BertTokenizer(vocab={token: index for index, token in enumerate(tokens)}).save_pretrained(base)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    BertModel(BertConfig(vocab_size=len(tokens), **sizes)).save_pretrained(base)
    commands = {
        "character": ["mlta", *settings(hidden_size=16, linking_attention_size=8, dropout=0, unseen_share=0.3)],
        "encoder": ["finetune", "--model", base, *settings(rank=2)],
        "instance": [
            *("matchpyramid", "--glove", "none"),
            *settings(embedding_size=16, lstm_size=8, kernels=4, mlp_size=8, dropout=0, word_dropout=0),
        ],
    }
    shared = [*settings(max_negatives=2, refusal_share=0.2), "--data", data, "--per_device_train_batch_size", 16]
    shared += ["--num_train_epochs", 2, "--bf16", "false", "--disable_tqdm", "true"]
    return {kind: ["train", *map(str, own), *map(str, shared)] for kind, own in commands.items()}


def settings(**values):
    return [part for name, value in values.items() for part in ("--set", f"{name}={value}")]
