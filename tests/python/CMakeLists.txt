cmt_test_program(mock_torch SOURCES programs/mock_torch.cpp LIBRARY OPTIONS -fPIC -std=c++17)
