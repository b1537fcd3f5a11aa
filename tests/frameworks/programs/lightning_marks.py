"""Eight epochs of five steps with the callback. Each epoch keeps 1 MiB."""

import lightning
import torch
from torch.utils.data import DataLoader

import cumemtrace

kept = []


class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(8, 1)

    def training_step(self, batch):
        return self.layer(batch).sum()

    def on_train_epoch_start(self):
        kept.append(torch.empty(1 << 20, dtype=torch.uint8, device=self.device))  # kept

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


trainer = lightning.Trainer(
    max_epochs=8,
    devices=1,
    callbacks=[cumemtrace.LightningCallback()],
    logger=False,
    enable_checkpointing=False,
)
trainer.fit(Model(), DataLoader(torch.ones(5, 8)))
