"""One adapter a platform. They translate, and decide nothing."""
