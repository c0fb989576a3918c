import pytest
from bases.cart import CART, file_text
from bases.rig import Rig


@pytest.fixture
def cart(tmp_path):
    """Makes a rig of the cart, with each keyword a controller's name."""

    def make(config=None, *, urdf=CART, ground=True, **controllers):
        (path := tmp_path / "controllers.yaml").write_text(file_text(**controllers))
        return Rig(urdf, path, config, ground=ground)

    return make
