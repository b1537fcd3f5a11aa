"""Who holds the tensors of the real PyTorch, on the simulator or on a GPU."""

import json
import re
from collections import defaultdict
from pathlib import Path

from python.holders import PROGRAMS, STRESS_RUNS, all_holders, marked, path_and_line


def largest_holders(findings, program):
    """The findings of each function, and the largest holder of each that the program marks."""
    by_function = defaultdict(list)
    for finding in findings:
        for frame in finding["stack"]:
            by_function[frame["function"]].append(finding)
    return by_function, {name: all_holders(by_function[name])[:1] for name in marked(program)}


def test_line_that_only_looks_like_the_keeper_is_not_named(cmt, frameworks):
    program = PROGRAMS / "kept_beside_decoys.py"
    findings = cmt.check(frameworks, program).findings()
    _, largest = largest_holders([one for one in findings if one["kind"] == "growth"], program)
    assert {name: path_and_line(*one) for name, one in largest.items() if one} == marked(program)


def test_each_way_to_keep_a_tensor_gets_its_path_and_line(cmt, frameworks):
    program = PROGRAMS / "kept_tensors.py"
    result = cmt.check(frameworks, program)
    assert (result.status, result.stdout) == (23, "[]\n"), result.stderr
    by_function, largest = largest_holders(result.findings(), program)
    assert {name: path_and_line(*one) for name, one in largest.items() if one} == marked(program)

    [summed], [viewed], [carried] = largest["summed"], largest["viewed"], largest["carried"]
    assert (summed["through"], summed["passes"], viewed["through"]) == ("graph", 30, "view")
    assert "never used for backward(); keep loss.item() or loss.detach()" in summed["hint"]
    assert "call detach() on it in between" in carried["hint"]
    assert "create_graph=True" in largest["second_order"][0]["hint"]
    assert largest["validated"][0]["function"] == "validated"
    assert largest["bounded"][0]["bound"] == 1000
    assert not any(
        finding["failing"] for finding in by_function["bounded"] + by_function["validated"]
    )
    assert "never used" in largest["validated"][0]["hint"]
    assert not any(
        "never used" in one.get("hint", "") for one in all_holders(by_function["unrolled"])
    )
    assert not any(one["site"] for one in all_holders(result.findings()) if "model" in one["path"])


def test_out_of_memory_names_the_locals_that_it_unwinds(cmt, frameworks, script):
    source = """
        import torch
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction((450 << 20) / total)
        def block():
            return torch.empty(100 << 20, dtype=torch.uint8, device="cuda")
        def attempt():
            first, second = block(), block()
            return [block(), block(), block()]
        try:
            attempt()
        except torch.OutOfMemoryError:
            print(torch.cuda.memory_allocated() >> 20)
    """
    result = cmt.run(frameworks, script(source)[1])
    assert result.stdout == "200\n", result.stderr
    holders = result.finding("out-of-memory")["held_by"]
    named = {(one["path"], one.get("function")): one["bytes"] >> 20 for one in holders}
    assert named == {
        ("first", "attempt"): 100,
        ("second", "attempt"): 100,
        ("native code", None): 200,
    }


def test_nearly_all_of_a_transformers_run_has_a_path(cmt, frameworks, script):
    source = """
        import json, cumemtrace, torch
        from transformers import LlamaConfig, LlamaForCausalLM

        def measure():
            entries = [entry for entry in cumemtrace.snapshot() if entry.pool == "PyTorch"]
            holders = [holder for entry in entries for holder in entry.held_by]
            named = sum(holder.bytes for holder in holders if holder.path != "native code")
            return named, torch.cuda.memory_allocated()

        config = LlamaConfig(vocab_size=2000, hidden_size=128, intermediate_size=256,
                             num_hidden_layers=3, num_attention_heads=4)
        model = LlamaForCausalLM(config).cuda()
        optimizer = torch.optim.AdamW(model.parameters())
        for step in range(3):
            tokens = torch.ones(4, 64, dtype=torch.long, device="cuda")
            loss = model(tokens, labels=tokens).loss
            after_forward = step == 2 and measure()
            loss.backward()
            optimizer.step()
        named, allocated = measure()
        torch._C._cuda_clearCublasWorkspaces()
        workspaces = allocated - torch.cuda.memory_allocated()
        print(json.dumps([a / (b - workspaces) for a, b in (after_forward, (named, allocated))]))
    """
    result = cmt.run(frameworks, script(source)[1], options=["--quiet"])
    assert result.status == 0, result.stderr
    shares = json.loads(result.stdout)
    print("named after the forward pass, and after the step:", shares)
    assert all(0.95 <= share <= 1 for share in shares), shares


def test_walk_reads_nothing_that_another_thread_is_changing(cmt, frameworks):
    result = cmt.run(frameworks, PROGRAMS / "changing_tensors.py", options=["--quiet"])
    assert result.status == 0, result.stdout + result.stderr
    assert json.loads(result.stdout) == {
        "in an operation": ["weight"],
        "asleep": ["loss", "weight", "weight.grad"],
        "afterwards": ["loss", "weight", "weight.grad"],
    }


def test_walk_disturbs_no_trace_and_no_tensor(cmt, frameworks):
    source = """
        #include <ATen/core/TensorBase.h>
        extern "C" void drop(c10::TensorImpl *tensor)
        {
            reinterpret_cast<at::TensorBase &>(tensor->mutable_grad()).reset();
        }
    """
    where = "from importlib.util import find_spec; print(find_spec('torch').origin)"
    torch = Path(cmt.untraced(frameworks, "-c", where).stdout).parent
    flags = ["-std=c++20", "-shared", "-fPIC", f"-I{torch}/include", f"-L{torch}/lib", "-lc10"]
    library = cmt.compile(source, "drop.cpp", flags, runtime=False)
    result = cmt.run(frameworks, PROGRAMS / "delicate_tensors.py", library, options=["--quiet"])
    assert result.status == 0, result.stderr
    assert json.loads(result.stdout) == {
        "traced": ["prim::Constant", "aten::mul", "aten::sin"],
        "copied": 0,
        "warnings": [],
        "paths": ["nothing", "storage"],
        "gradients": [None, None],
    }


def test_delicate_features_behave_as_without_the_tracer(cmt, frameworks, monkeypatch):
    monkeypatch.setenv("TORCH_SHOW_CPP_STACKTRACES", "1")  # Even a caught error then prints a line.
    command = frameworks, PROGRAMS / "walked_features.py"
    untraced = cmt.untraced(*command)
    assert untraced.stdout.count(" ended with 0\n") == 6, untraced.stdout + untraced.stderr
    assert cmt.run(*command, options=["--quiet"]).stdout == untraced.stdout


def test_walks_at_random_moments_change_no_result(cmt, frameworks, capsys):
    """Each run is a child of one process, which has imported PyTorch and not used the GPU. One that
    hangs ends with -14, after it has printed its stacks."""
    command = frameworks, PROGRAMS / "walked_training.py"
    untraced = cmt.untraced(*command, 1, timeout=600)
    job = cmt.start(*command, STRESS_RUNS, how="run", options=["--quiet"])
    for count in range(1, STRESS_RUNS + 1):
        log = job.wait_for(" ended with ", "stderr", count, timeout=600)
        ending = re.findall(r"run \d+ ended with .*", log)[count - 1]
        assert " with 0 " in ending, log
        if STRESS_RUNS > 1:
            with capsys.disabled():
                print(ending, flush=True)
    traced = job.finish(timeout=600)
    assert (untraced.status, traced.status) == (0, 0), untraced.stderr + traced.stderr
    # The simulator computes nothing, so there only the memory that is left can be compared.
    part = slice(None) if cmt.gpu else slice(-1, None)
    results = [line.split()[part] for line in traced.stdout.splitlines()]
    assert results == [untraced.stdout.split()[part]] * STRESS_RUNS
    walked = [process for process in traced.report["processes"] if "walks" in process]
    assert len(walked) == STRESS_RUNS
    print("walks:", sum(process["walks"]["count"] for process in walked))


def test_tensors_in_a_crowd_keep_their_own_paths(cmt, frameworks, script):
    """A walk shares its work among many tensors of one container, which must not show."""
    source = """
        import collections, torch
        class Log(list):
            pass
        def tensor(count=128):
            return torch.empty(count, device="cuda")
        plain, queue, log = [], collections.deque(), Log()
        for step in range(1500):
            plain.append(tensor())
            queue.append(tensor())
            log.append(tensor())
            if step % 10 == 9:
                plain.append(tensor(4096)[:8])
                queue[-1].mask = tensor()
                log.sums = [*getattr(log, "sums", ()), tensor()]
    """
    result = cmt.run(frameworks, script(source)[1])
    counts = defaultdict(int)
    for holder in all_holders(result.findings()):
        counts[holder["path"], holder["through"]] += holder["count"]
    assert counts == {
        ("plain[*]", "reference"): 1500,
        ("plain[*]", "view"): 150,
        ("queue[*]", "reference"): 1500,
        ("queue[*].mask", "reference"): 150,
        ("log[*]", "reference"): 1500,
        ("log.sums[*]", "reference"): 150,
    }
