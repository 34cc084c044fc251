"""Run by test_other_projects.py: loads checkpoints by their own code, in a process that cannot import the package."""

import json
import sys
from pathlib import Path

sys.modules["mlta"] = None

import torch  # noqa: E402
from safetensors.torch import save_file  # noqa: E402
from transformers import AutoModel, AutoProcessor, AutoTokenizer  # noqa: E402

sources, rows = json.loads(Path("request.json").read_text())
found = {}
for name, source in sources.items():
    model = AutoModel.from_pretrained(source, trust_remote_code=True)
    processor = AutoProcessor.from_pretrained(source, trust_remote_code=True)
    tokenizer = AutoTokenizer.from_pretrained(source, trust_remote_code=True)
    with torch.no_grad():
        found[f"{name}/logits"] = model(**processor(rows)).logits
    found[f"{name}/ids"] = torch.tensor(tokenizer(rows[0]["question"])["input_ids"])
    model.save_pretrained(name)
    processor.save_pretrained(name)
save_file(found, "found.safetensors")
