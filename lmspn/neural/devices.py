"""Choosing a device, and what it can do."""

import ctypes
import platform

import torch

from lmspn.errors import LmspnError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h


def choose_device(name: str) -> torch.device:
    """`cpu`, an accelerator such as `cuda:1` or `mps`, or `auto`: CUDA if present, else the CPU."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
    except RuntimeError:
        raise LmspnError(
            f"unknown device {name!r}. Give --device auto, cpu, or one such as cuda:0, mps or xpu."
        ) from None
    if device.type != "cpu":
        found = torch.accelerator.current_accelerator(check_available=True)
        count = torch.accelerator.device_count() if found and found.type == device.type else 0
        if (device.index or 0) >= count:
            raise LmspnError(f"torch finds no GPU for --device {name}. Use --device cpu.")
    # Once a block this large has been freed, glibc keeps smaller ones for reuse. Otherwise each
    # batch's tensors are mapped afresh, which costs a training step a twentieth of its time.
    torch.empty(31 << 20, dtype=torch.uint8)
    return device


def keep_freed_memory() -> None:
    """Have glibc reuse every freed block. Mapping them afresh costs a large step a tenth."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)


def has_bf16(device: torch.device) -> bool:
    """Whether the hardware multiplies in bf16. Emulated, it is slower than 32 bits."""
    if device.type == "cuda":
        with torch.cuda.device(device):  # torch asks the current GPU
            return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
