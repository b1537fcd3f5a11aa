// A library of the user's own leaks; its line is blamed, not the program's call.
void solve(int size);

int main(void)
{
    solve(100); // at: caller
}
