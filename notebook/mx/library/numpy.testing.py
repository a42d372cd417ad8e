def assert_almost_equal(actual, desired, decimal=7, err_msg=""):
    "Fails unless all elements agree to the given number of decimals."
    np.testing.assert_allclose(actual, desired, rtol=0, atol=1.5 * 10.0**-decimal, err_msg=err_msg)

def assert_array_almost_equal(actual, desired, decimal=6, err_msg=""):
    "Fails unless all elements agree to the given number of decimals."
    assert_almost_equal(actual, desired, decimal, err_msg)
