"""The right answer for a script that leaks when its argument is "leak"."""

SETTINGS = {"OMP_NUM_THREADS": 1, "TORCHINDUCTOR_COMPILE_THREADS": 1}

# The path that holds each script's leak, and how the line that keeps it begins.
HOLDERS = {
    "cupy_solver": ("iterates[*]", "iterates.append("),
    "jax_descent": ("history[*]", "history.append("),
    "lightning_fit": (".predictions[*]", "self.predictions.append("),
    "numba_kernel": ("results[*]", "results.append("),
    "sklearn_search": ("registry[*]", "registry.append("),
    "torch_attention": ("answers[*]", "answers[request"),
    "torch_compile": ("outputs[*]", "outputs.append("),
    "torch_distributed": ("history[*]", "history.append("),
    "torch_fft": ("spectra[*]", "spectra[step"),
    "torch_gradients": ("gradients[*]", "gradients.append("),
    "torch_graphs": ("history[*]", "history.append("),
    "torch_loader": ("total", "total +="),
    "torch_loop": ("losses[*]", "losses.append("),
    "torch_lstm": ("scores[*]", "scores.append("),
    "torch_resnet": ("features[*]", "model.layer4.register_forward_hook("),
    "transformers_model": ("logits[*]", "logits.append("),
}


def assert_leak_is_named(result, script):
    """The leak is one group of growth, blamed on the line that ends in "# kept"."""
    assert result.status == 23, result.stderr
    failing = [finding for finding in result.findings() if finding["failing"]]
    assert {finding["kind"] for finding in failing} == {"growth"}, result.stderr
    # JAX keeps an event with each array too, which it makes on another line.
    memory = [finding for finding in failing if finding["resource"] != "event"]
    assert len({finding["growth"].get("group") for finding in memory}) == 1, result.stderr
    lines = enumerate(script.read_text().splitlines(), 1)
    if kept := [number for number, line in lines if line.endswith("# kept")]:
        site = failing[0]["site"]
        assert (site["file"], [site["line"]]) == (str(script), kept), result.stderr
    holders = [holder for finding in memory for holder in finding.get("held_by", ())]
    assert holders, result.stderr
    largest, (path, line) = max(holders, key=lambda one: one["bytes"]), HOLDERS[script.stem]
    assert path in largest["path"], result.stderr
    assert largest["site"] and largest["site"]["source"].startswith(line), result.stderr
