add_layer_test(deck SOURCES deck_test.cpp refusal_test.cpp USES batchelor_deck)
