import torch
from transformers import GPT2Config, GPT2LMHeadModel


def main():
    cfg = GPT2Config(
        vocab_size=500,
        n_positions=128,
        n_embd=64,
        n_layer=2,
        n_head=2,
        bos_token_id=1,
        eos_token_id=None,
        pad_token_id=0,
    )
    lm = GPT2LMHeadModel(cfg).to("cuda").eval()
    for length in (6, 14, 9, 20):
        prompt = torch.randint(2, 500, (2, length)).to("cuda")
        out = lm.generate(
            prompt,
            attention_mask=torch.ones_like(prompt),
            do_sample=False,
            min_new_tokens=40,
            max_new_tokens=40,
        )
        print(out[0, length:].tolist())


if __name__ == "__main__":
    main()
