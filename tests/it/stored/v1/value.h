#define VALUE (TENS * 10 + ONES)
