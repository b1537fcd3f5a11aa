import lightning as L
import torch
from torch.utils.data import DataLoader, TensorDataset


class Tagger(L.LightningModule):
    def __init__(self):
        super().__init__()
        self.fc = torch.nn.Linear(60, 150)
        self.outputs = []

    def training_step(self, batch, idx):
        logits = self.fc(batch[0])
        self.outputs.append(logits.detach())
        return torch.nn.functional.cross_entropy(logits, batch[1])

    def on_train_epoch_end(self):
        self.log("confidence", torch.cat(self.outputs[-20:]).softmax(1).amax(1).mean())

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters())


data = TensorDataset(torch.randn(640, 60), torch.randint(150, (640,)))
L.Trainer(
    accelerator="gpu",
    devices=1,
    max_epochs=10,
    logger=False,
    enable_checkpointing=False,
    enable_progress_bar=False,
).fit(Tagger(), DataLoader(data, batch_size=32))
