add_layer_test(core SOURCES box_test.cpp)
