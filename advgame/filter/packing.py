"""Members as plain values and named arrays, and those as a safetensors file with a checksum."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from advgame.data.encoder import Encoder
from advgame.errors import InputError, check_format, choose
from advgame.filter.members import registry
from advgame.filter.members.member import Member, Tensors

FORMAT = 3
Description = dict[str, Any]


class Packer:
    """Collects `tensors` under their names. An array that members share is stored once."""

    def __init__(self) -> None:
        self.tensors: Tensors = {}
        self._names: dict[int, str] = {}

    def names(self, tensors: Tensors, prefix: str) -> dict[str, str]:
        """Take arrays in, and return the name under which each is stored."""
        for name, tensor in tensors.items():
            stored_name = self._names.setdefault(id(tensor), prefix + name)
            self.tensors[stored_name] = tensor
        return {name: self._names[id(tensor)] for name, tensor in tensors.items()}

    def members(self, members: Sequence[Member]) -> list[Description]:
        """Describe members, without their encoders."""
        for member in members:
            member_type(member.kind)  # so that no file is written that cannot be read
        return [
            {
                "kind": member.kind,
                "tensors": self.names(member.tensors, f"member{place}." if place else "learner."),
                "details": member.details,
                "share": member.share,
                "scale": member.scale,
                "offset": member.offset,
                "document_doubt": member.document_doubt,
            }
            for place, member in enumerate(members)
        ]


def member_type(kind: str) -> type[Member]:
    return choose({each.kind: each for each in registry.MEMBERS}, kind, "a member's kind")


def named_tensors(description: Description, tensors: Tensors) -> Tensors:
    """Undo `Packer.names`, whose result is the description's "tensors"."""
    return {name: tensors[stored_name] for name, stored_name in description["tensors"].items()}


def unpacked_member(description: Description, tensors: Tensors, encoder: Encoder) -> Member:
    """Build a member that `Packer.members` has described."""
    return member_type(description["kind"])(
        encoder=encoder,
        tensors=named_tensors(description, tensors),
        **{key: description[key] for key in ("details", "share", "scale", "offset")},
        document_doubt=description.get("document_doubt", 0.0),
    )


def file_content(description: Description, tensors: Tensors) -> bytes:
    text = json.dumps(description)
    tensors = {name: np.array(tensor, order="C") for name, tensor in tensors.items()}
    metadata = {"format_version": str(FORMAT), "advgame": text, "sha256": _digest(text, tensors)}
    return safetensors.numpy.save(tensors, metadata)


def read_file(file: Path) -> tuple[Description, Tensors, int]:
    """Undo `file_content`, and also return the file's format."""
    with safetensors.safe_open(file, "numpy") as stored:
        metadata = stored.metadata() or {}
        if "advgame" not in metadata:
            raise InputError(f"{file} is not a model of advgame")
        version = int(metadata["format_version"])
        check_format(str(file), version, FORMAT)
        names = stored.keys()
        tensors = {name: stored.get_tensor(name) for name in names}
    if metadata["sha256"] != _digest(metadata["advgame"], tensors):
        raise InputError(f"{file} is damaged: its checksum does not match")
    return json.loads(metadata["advgame"]), tensors, version


def _digest(text: str, tensors: Tensors) -> str:
    digest = hashlib.sha256(text.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(f"{name} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return digest.hexdigest()
