// The first use of CUDA is in a library's constructor.
#include <stdio.h>

extern void *early_block;

int main(void)
{
    printf("allocated early: %d\n", early_block != NULL);
}
