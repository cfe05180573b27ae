"""Check that PyTorch's tensors pass both ways with no copy, and that streams stay in order."""

import argparse

import torch

import gpu_lower as gl
from gpu_lower import kernels
from gpu_lower import lang as L


@L.kernel
def add_one(x):
    i = L.block() * 256 + L.thread()
    if i < x.shape[0]:
        x[i] += 1.0


class InterfaceOnly:
    def __init__(self, array):
        self.array, self.__cuda_array_interface__ = array, array.__cuda_array_interface__


class DLPackOnly:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


def check_sharing(device, place):
    x = torch.arange(1000.0, device=place)
    add_one[4, 256](x)
    add_one[2, 256](DLPackOnly(x[::2]))
    assert x[:4].tolist() == [2, 2, 4, 4]

    ours = device.zeros(1000)
    theirs = torch.from_dlpack(ours)
    assert theirs.data_ptr() == ours.address
    theirs += 5
    assert (ours.to_host() == 5).all()

    a, b = torch.randint(-3, 4, (2, 200, 200), device=place).bfloat16()
    product = torch.from_dlpack(kernels.matmul(a, b.T, out_dtype="float32"))
    assert torch.equal(product.double(), a.double() @ b.double().T)


def check_streams(device):
    x = torch.zeros(1000, device="cuda")
    add_one[4, 256](InterfaceOnly(x))
    ours = device.zeros(8)
    assert torch.as_tensor(InterfaceOnly(ours), device="cuda").data_ptr() == ours.address
    torch.cuda.synchronize()
    side = torch.cuda.Stream()
    for stream in (None, side, device.stream()):
        with torch.cuda.stream(side):
            torch.cuda._sleep(100_000_000)  # A kernel that did not wait would run before the fill.
            x.fill_(10)
            add_one[4, 256, 1, stream](x)
            doubled = 2 * x
        torch.cuda.synchronize()
        assert (doubled == 22).all(), stream


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "emulator"), default="cuda")
    device = gl.device(parser.parse_args().device)
    check_sharing(device, "cuda" if device.kind == "cuda" else "cpu")
    if device.kind == "cuda":
        check_streams(device)
    print(f"PyTorch {torch.__version__} and {device} share memory")
