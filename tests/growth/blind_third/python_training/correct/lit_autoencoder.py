import lightning as L
import torch
from torch import nn
from torch.utils.data import DataLoader


class AutoEncoder(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = nn.Sequential(nn.Linear(100, 24), nn.ReLU(), nn.Linear(24, 100))
        self.errors = []

    def training_step(self, x, _):
        return nn.functional.mse_loss(self.net(x), x)

    def validation_step(self, x, _):
        self.errors.append((self.net(x) - x).abs())

    def on_validation_epoch_end(self):
        self.log("mae", torch.cat(self.errors).mean())
        self.errors.clear()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


trainer = L.Trainer(
    accelerator="gpu",
    devices=1,
    max_epochs=5,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
)
trainer.fit(
    AutoEncoder(), DataLoader(torch.randn(800, 100), 32), DataLoader(torch.randn(400, 100), 32)
)
