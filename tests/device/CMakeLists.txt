add_layer_test(device ON_GPU SOURCES device_test.cu)
