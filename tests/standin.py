"""A second torch device that computes on the CPU, but fails as CUDA does when tensors of two
devices meet, or when one goes to numpy. It is no GPU, and says nothing of speed or of kernels.

Importing this makes it torch's accelerator for the rest of the process.
"""

import torch
from torch.utils import backend_registration
from torch.utils._python_dispatch import TorchDispatchMode

aten = torch.ops.aten
_MOVES = (aten._to_copy, aten.to, aten.copy_)
_INDEXING = (aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_)


class _Backend(backend_registration._DummyBackendModule):
    def get_amp_supported_dtype(self):
        return [torch.bfloat16]


backend_registration._setup_privateuseone_for_python_backend("standin", _Backend())
DEVICE = torch.device("standin", 0)


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        if values.dtype == torch.float64:
            raise TypeError("as mps, this device has no float64")
        with torch.inference_mode(values.is_inference()):
            tensor = cls._make_wrapper_subclass(
                cls,
                values.shape,
                values.stride(),
                values.storage_offset(),
                dtype=values.dtype,
                device=DEVICE,
            )
        tensor.values_on_cpu = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})

    def numpy(self, **_):
        raise TypeError(f"can't convert {DEVICE} device type tensor to numpy")

    def tolist(self):
        return self.values_on_cpu.tolist()

    def __reduce_ex__(self, protocol):  # as files are read with map_location="cpu"
        return self.values_on_cpu.__reduce_ex__(protocol)


class Active(TorchDispatchMode):
    """Sees the operations that make a tensor from nothing, too."""

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        return _compute(operation, args, kwargs or {})


# `torch.tensor`, and a list as an index, go round Python's dispatch to these two.
@torch.library.impl("aten::empty_strided", "privateuseone")
def _empty(size, stride, dtype=None, **_):
    return OnDevice(torch.empty_strided(size, stride, dtype=dtype))


@torch.library.impl("aten::_copy_from", "privateuseone")
def _copy(source, target, non_blocking=False):
    target.values_on_cpu.copy_(source)
    return target


def _mapped(function, value):
    if isinstance(value, list | tuple):
        return type(value)([_mapped(function, item) for item in value])
    return function(value)


def _compute(operation, args, kwargs):
    ours, others, devices = {}, [], []

    def on_cpu(value):
        if isinstance(value, OnDevice):
            ours[id(value.values_on_cpu)] = value
            return value.values_on_cpu
        if isinstance(value, torch.device):
            devices.append(value.type)
            return torch.device("cpu") if value.type == DEVICE.type else value
        if isinstance(value, torch.Tensor) and value.dim():  # CUDA takes a number from the CPU
            others.append(value)
        return value

    plain = _mapped(on_cpu, args), {key: _mapped(on_cpu, x) for key, x in kwargs.items()}
    if not ours and DEVICE.type not in devices:
        return operation(*args, **kwargs)
    kind = operation.overloadpacket
    indices = args[1] if kind in _INDEXING else ()  # and indices
    if kind not in _MOVES and any(all(x is not index for index in indices) for x in others):
        raise RuntimeError(f"Expected all tensors to be on the same device, in {operation}")
    result = operation(*plain[0], **plain[1])
    to_cpu = devices == ["cpu"] or (kind is aten.copy_ and args[0].is_cpu)
    if kind is aten.to and to_cpu == bool(ours):  # a move copies
        result = result.clone()

    def on_device(value):
        if id(value) in ours:
            return ours[id(value)]
        return OnDevice(value) if isinstance(value, torch.Tensor) else value

    return result if to_cpu else _mapped(on_device, result)
