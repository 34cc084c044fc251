"""Puts a checkpoint on the Hub."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, get_token

from mlta.card import keep_credits, model_card
from mlta.errors import InputError


@dataclass
class Repository:
    """A model repository. A new one is private unless `private` is False, as checkpoints hold their data's words."""

    id: str
    private: bool | None = None
    token: bool | str | None = field(default=None, repr=False)
    revision: str | None = None

    def open(self, writes: bool = True) -> None:
        """Create it if need be, and raise `InputError` unless it can be used. A pull request `writes` nothing."""
        if self.token is False or not (isinstance(self.token, str) or get_token()):
            raise InputError("Pushing to the Hub needs a token. Run `hf auth login`, or set HF_TOKEN.")
        api = HfApi(token=self.token)
        try:
            self.id = api.create_repo(self.id, private=self.private is not False, exist_ok=True).repo_id
            exposed = self.private and not api.model_info(self.id).private
            if writes and not exposed and not (self.revision or "").startswith("refs/pr/"):
                api.auth_check(self.id, write=True)  # `create_repo` accepts any token that can see the repository.
                if self.revision:
                    api.create_branch(self.id, branch=self.revision, exist_ok=True)
        except Exception as error:  # The Hub client's network errors share no base class.
            raise InputError(f"{self.id} cannot be written to. Check the name and the token.\n{error}") from error
        if exposed:
            raise InputError(f"{self.id} exists and is public. Make it private on the Hub, or choose another name.")

    def upload(self, model: Any, processor: Any, commit_message: str | None = None, **commit: Any) -> Any:
        """Commit a fresh copy of the checkpoint and its card, so that no other file can go along."""
        with tempfile.TemporaryDirectory() as scratch:
            _save(model, processor, scratch)
            Path(scratch, "README.md").write_text(model_card(model, processor, self.id), "utf-8")
            files = [CommitOperationAdd(path.name, path) for path in sorted(Path(scratch).iterdir()) if path.is_file()]
            return HfApi(token=self.token).create_commit(
                self.id, files, commit_message=commit_message or "Upload model", revision=self.revision, **commit
            )


def _save(model: Any, processor: Any, folder: str | os.PathLike[str], **options: Any) -> None:
    keep_credits(model)
    model.save_pretrained(folder, **options)
    processor.save_pretrained(folder)


def push_to_hub(
    model: Any,
    processor: Any,
    repo_id: str,
    *,
    private: bool | None = None,
    token: bool | str | None = None,
    revision: str | None = None,
    **commit: Any,
) -> Any:
    """Upload a model, its processor and a card in one commit. A new repository is private unless `private` is False.

    Args:
        commit: `commit_message`, `commit_description` or `create_pr`.
    """
    processor.check_fits(model.config.to_dict())
    repository = Repository(repo_id, private, token, revision)
    repository.open(writes=not commit.get("create_pr"))
    return repository.upload(model, processor, **commit)


class Shareable:
    """Saving and sharing, for whatever holds a model and its processor."""

    model: Any
    processor: Any

    def save_pretrained(self, save_directory: str | os.PathLike[str], **options: Any) -> None:
        """Save the model and its processor. A KB and the examples taught for it are not part of a checkpoint."""
        if options.get("push_to_hub"):
            raise TypeError("Call push_to_hub(repo_id), which uploads the processor too.")
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        _save(self.model, self.processor, save_directory, **options)

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """Upload the model, its processor and a card, with the options of `mlta.push_to_hub`."""
        return push_to_hub(self.model, self.processor, repo_id, **options)
