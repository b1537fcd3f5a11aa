for i in range(300):
    state = step(state)
