"""A Lightning fit. The leak: the module keeps each step's predictions and never clears them."""

import sys

import lightning
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

LEAK = "leak" in sys.argv


class Regressor(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 1))
        self.predictions = []

    def training_step(self, batch, index):
        predicted = self.net(batch[0])  # kept
        self.predictions.append(predicted.detach())
        loss = nn.functional.mse_loss(predicted, batch[1])
        self.log("loss", loss, on_epoch=True)
        return loss

    def on_train_epoch_end(self):
        if not LEAK:
            self.predictions.clear()

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


loader = DataLoader(TensorDataset(torch.randn(160, 32), torch.randn(160, 1)), batch_size=16)
trainer = lightning.Trainer(
    accelerator="gpu", devices=1, max_epochs=10, logger=False, enable_progress_bar=False
)
trainer.fit(Regressor(), loader)
print(trainer.global_step)
