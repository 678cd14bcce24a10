"""Starts two ranks, each with a GPU, which compare what NCCL gives them with arithmetic on the CPU."""

import copy
import subprocess
import sys
import tempfile
import time

# Two namespaces joined by a veth pair. Their host names differ, so NCCL takes them for two machines.
TWO_HOSTS = """
set -e
export PATH=$PATH:/usr/sbin
mount -t tmpfs none /run
ip link add host0 type veth peer name host1
for rank in 0 1; do
  ip netns add host$rank
  ip link set host$rank netns host$rank
  ip -n host$rank address add 198.51.100.1$rank/24 dev host$rank
  ip -n host$rank link set host$rank up
  ip -n host$rank link set lo up
  ip netns exec host$rank unshare --uts sh -c 'hostname "$0" && exec "$@"' host$rank "$@" $rank &
  ranks="$ranks $!"
done
for rank in $ranks; do wait "$rank"; done
"""


def collectives(rank: int) -> str:
    import torch
    import torch.distributed as dist

    # NCCL changes its protocol with the size.
    sizes = (2, 1000, 300_000)
    first_seconds = None
    for size in sizes:
        inputs = torch.randn(2, size, generator=torch.Generator().manual_seed(size))
        own, total = inputs[rank].cuda(), inputs.sum(0)
        start = time.monotonic()
        dist.all_reduce(summed := own.clone())
        torch.testing.assert_close(summed.cpu(), total)
        first_seconds = first_seconds or time.monotonic() - start
        dist.all_reduce(largest := (100 * own).int(), dist.ReduceOp.MAX)
        torch.testing.assert_close(largest.cpu(), (100 * inputs).int().amax(0))
        dist.all_gather_into_tensor(gathered := own.new_empty(2, size), own)
        torch.testing.assert_close(gathered.cpu(), inputs)
        dist.reduce_scatter_tensor(half := own.new_empty(size // 2), own)
        torch.testing.assert_close(half.cpu(), total.chunk(2)[rank])
        dist.broadcast(told := own.clone(), src=1)
        torch.testing.assert_close(told.cpu(), inputs[1])
        received = torch.empty_like(own)
        exchange = [dist.P2POp(dist.isend, own, 1 - rank), dist.P2POp(dist.irecv, received, 1 - rank)]
        for work in dist.batch_isend_irecv(exchange):
            work.wait()
        torch.testing.assert_close(received.cpu(), inputs[1 - rank])
    print(f"The first all_reduce took {first_seconds:.1f} s.", file=sys.stderr)
    return f"{sizes[0]} to {sizes[-1]:,} elements"


def ddp(rank: int) -> str:
    import torch

    torch.manual_seed(1)
    alone = torch.nn.Sequential(torch.nn.Linear(20, 50), torch.nn.Tanh(), torch.nn.Linear(50, 3))
    shared = torch.nn.parallel.DistributedDataParallel(copy.deepcopy(alone).cuda())
    worst = 0.0
    for batch in torch.randn(3, 2, 8, 20):
        alone(batch).square().mean().backward()
        shared(batch[rank].cuda()).square().mean().backward()
        for found, expected in zip(shared.parameters(), alone.parameters(), strict=True):
            torch.testing.assert_close(found.grad.cpu(), expected.grad)
            worst = max(worst, (found.grad.cpu() - expected.grad).abs().max().item())
    return f"3 batches, within {worst:.0e}"


def run_rank(check: str, store: str, rank: int) -> None:
    import torch

    torch.cuda.set_device(rank)
    torch.distributed.init_process_group("nccl", f"file://{store}/store", rank=rank, world_size=2)
    print((ddp if check == "ddp" else collectives)(rank))
    torch.distributed.destroy_process_group()


def start_ranks(check: str) -> int:
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-B", __file__, check, store]
        if check == "sockets":
            isolated = ["unshare", "--map-root-user", "--net", "--mount"]
            return subprocess.call([*isolated, "sh", "-c", TWO_HOSTS, "sh", *command])
        ranks = [subprocess.Popen([*command, rank]) for rank in "01"]
        # One that fails would leave the other waiting.
        while (statuses := {rank.poll() for rank in ranks}) != {0}:
            if any(statuses):
                for rank in ranks:
                    rank.kill()
                return 1
            time.sleep(0.1)
        return 0


if len(sys.argv) == 2:
    sys.exit(start_ranks(sys.argv[1]))
run_rank(sys.argv[1], sys.argv[2], int(sys.argv[3]))
