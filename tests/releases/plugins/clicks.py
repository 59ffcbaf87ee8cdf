# clicks.py
import numpy as np

from netsim.plugin import Cast, Count, Draws, Problem, Stream, Task, World, register


@register("problem", "clicks")
class Clicks(Problem):
    """Arm a of K earns a click with probability (a + 1) / (K + 1). Its context is the a-th unit vector."""

    arms: Count = 5

    def task(self, cast: Cast) -> Task:
        return Task(cast.clients, cast.requests, arms=self.arms, dimension=self.arms, facts={"noise": 0.5})

    def world(self, cast: Cast, stream: Stream) -> World:
        return Visitors(self.task(cast), stream)


class Visitors(World):
    def __init__(self, task: Task, stream: Stream) -> None:
        super().__init__(task)
        self.rng = (stream / "clicks").rng()

    def draw(self, times: np.ndarray, clients: np.ndarray) -> Draws:
        count, arms = len(times), self.task.arms
        contexts = np.tile(np.eye(arms), (count, 1, 1))
        means = np.tile(np.arange(1, arms + 1) / (arms + 1), (count, 1))
        return Draws(contexts, means, rewards=self.rng.random((count, arms)) < means)
