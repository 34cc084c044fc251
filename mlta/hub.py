"""Puts a checkpoint on the Hub."""

import os
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import CommitOperationAdd, HfApi, get_token

from mlta.card import model_card
from mlta.errors import InputError


@dataclass
class Repository:
    """A model repository. A new one is private unless `private` is False, as checkpoints hold their data's words."""

    id: str
    private: bool | None = None
    token: bool | str | None = field(default=None, repr=False)
    revision: str | None = None

    def open(self) -> None:
        """Create it if need be, and raise `InputError` unless the token may write to it."""
        if self.token is False or not (isinstance(self.token, str) or get_token()):
            raise InputError("Pushing to the Hub needs a token. Run `hf auth login`, or set HF_TOKEN.")
        api = HfApi(token=self.token)
        try:
            self.id = api.create_repo(self.id, private=self.private is not False, exist_ok=True).repo_id
            if self.revision and not self.revision.startswith("refs/pr/"):
                api.create_branch(self.id, branch=self.revision, exist_ok=True)
        except Exception as error:  # The Hub client's network errors share no base class.
            raise InputError(f"{self.id} cannot be written to. Check the name and the token.\n{error}") from error

    def upload(self, model: Any, processor: Any, commit_message: str | None = None, **commit: Any) -> Any:
        """Commit a fresh copy of the checkpoint and its card, so that no other file can go along."""
        with tempfile.TemporaryDirectory() as scratch:
            model.save_pretrained(scratch)
            processor.save_pretrained(scratch)
            Path(scratch, "README.md").write_text(model_card(model, processor, self.id), "utf-8")
            files = [CommitOperationAdd(path.name, path) for path in sorted(Path(scratch).iterdir()) if path.is_file()]
            return HfApi(token=self.token).create_commit(
                self.id, files, commit_message=commit_message or "Upload model", revision=self.revision, **commit
            )


class Shareable:
    """Saving and sharing, for whatever holds a model and its processor."""

    model: Any
    processor: Any

    def save_pretrained(self, save_directory: str | os.PathLike[str], **options: Any) -> None:
        """Save the model and its processor. A KB and the examples taught for it are not part of a checkpoint."""
        if options.get("push_to_hub"):
            raise TypeError("Call push_to_hub(repo_id), which uploads the processor too.")
        Path(save_directory).mkdir(parents=True, exist_ok=True)
        self.model.save_pretrained(save_directory, **options)
        self.processor.save_pretrained(save_directory)

    def push_to_hub(
        self,
        repo_id: str,
        *,
        private: bool | None = None,
        token: bool | str | None = None,
        revision: str | None = None,
        **commit: Any,
    ) -> Any:
        """Upload the model, its processor and a card. A new repository is private unless `private` is False.

        Args:
            commit: `commit_message`, `commit_description` or `create_pr`.
        """
        repository = Repository(repo_id, private, token, revision)
        repository.open()
        return repository.upload(self.model, self.processor, **commit)
