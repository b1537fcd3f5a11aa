// The global object that frees too late is in a linked library.
void warm_up();

int main()
{
    warm_up();
}
