"""A correct training loop."""

import jax
import numpy
import optax
from flax import linen
from flax.training.train_state import TrainState

model = linen.Sequential([linen.Dense(256), linen.relu, linen.Dense(10)])
parameters = model.init(jax.random.key(0), numpy.ones((1, 64), "float32"))
state = TrainState.create(apply_fn=model.apply, params=parameters, tx=optax.adam(1e-3))


@jax.jit
def train(state, batch):
    loss, gradients = jax.value_and_grad(lambda p: (model.apply(p, batch) ** 2).mean())(
        state.params
    )
    return state.apply_gradients(grads=gradients), loss


losses = []
for _ in range(300):
    state, loss = train(state, numpy.ones((32, 64), "float32"))
    losses.append(float(loss))
