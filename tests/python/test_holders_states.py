"""Who is blamed for the graph that a recurrent state carries from pass to pass."""

import pytest

from python.holders import PROGRAMS, all_holders, marked, path_and_line


def test_state_that_is_never_detached_is_named_and_not_the_output(cmt, frameworks):
    program = PROGRAMS / "kept_states.py"
    # The last walk then finds the globals as the garbage that runpy leaves.
    result = cmt.check(frameworks, "-c", f"import runpy; runpy.run_path({str(program)!r})")
    findings = [finding for finding in result.findings() if finding["kind"] == "growth"]
    largest = {
        name: all_holders(
            finding
            for finding in findings
            if any(frame["function"] == name for frame in finding["stack"])
        )[:1]
        for name in marked(program)
    }
    assert {name: path_and_line(*one) for name, one in largest.items() if one} == marked(program)
    for name, [holder] in largest.items():
        assert ("call detach() on it in between" in holder["hint"]) == (name != "detached")
    assert largest["tuple_state"][0]["function"] == "tuple_state"
    assert largest["returned"][0]["function"] == "returned"


def test_cycle_that_holds_a_graph_is_not_taken_for_native_code(cmt, frameworks, script):
    source = """
        import gc, torch
        gc.disable()
        layer = torch.nn.Linear(256, 256).cuda()
        class Step:
            def __init__(self):
                self.loss = layer(torch.ones(512, 256, device="cuda")).tanh().sum()
                self.me = self
        for _ in range(100):
            Step()
    """
    growth = cmt.check(frameworks, script(source)[1]).findings()
    holder = all_holders(finding for finding in growth if finding["kind"] == "growth")[0]
    assert (holder["through"], *path_and_line(holder)) == ("cycle", "<Step>.me.loss", 7)


@pytest.mark.parametrize(
    ("models", "expected"),
    [(1, ("model.outputs[*]", 9)), (6, ("<Model>.me.outputs[*]", 6))],
)
def test_cycle_is_not_blamed_for_a_pile_that_had_a_name(cmt, frameworks, script, models, expected):
    source = f"""
        import gc, torch
        gc.disable()
        class Model:
            def __init__(self):
                self.outputs = []
                self.me = self
            def step(self, x):
                y = (x + 1) * 2
                self.outputs.append(y)
        def main():
            model = Model()
            for _ in range(300):
                model.step(torch.ones(4096, device="cuda"))
        for _ in range({models}):
            main()
    """
    findings = cmt.check(frameworks, script(source)[1]).findings()
    holder = all_holders(finding for finding in findings if finding["kind"] == "growth")[0]
    assert path_and_line(holder) == expected
