"""Keeps the results of a tf.function, which TensorFlow allocates on threads of its own."""

import tensorflow as tf


@tf.function
def step(values):
    return tf.matmul(values, values) + tf.tanh(values)


results = []
for _ in range(100):
    values = tf.ones((200, 200))
    results.append(step(values))  # kept
