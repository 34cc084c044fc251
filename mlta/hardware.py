"""Choices that follow the machine."""

import ctypes
import gc
import os
import platform

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def prefers_bf16(device: torch.device) -> bool:
    """Whether the device has instructions that make bf16 faster than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu":
        return False
    capabilities = torch.cpu.get_capabilities()
    cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "ALL").upper()
    allowed = any(name in cap for name in ("ALL", "DEFAULT", "BF16", "FP16", "AMX"))
    return allowed and bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))


def has_int8() -> bool:
    """Whether oneDNN has fast integer products for this CPU."""
    return hasattr(torch.ops.onednn, "qlinear_pointwise") and bool(torch.cpu.get_capabilities().get("avx2"))


def tune_process_memory() -> None:
    """Have glibc reuse large freed blocks, since faulting them in again costs a quarter of each batch's time, and
    have Python's collector skip what has been imported so far.

    This sets the whole process, so only the command line calls it.
    """
    gc.freeze()
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        for option in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(option, 1 << 29)
