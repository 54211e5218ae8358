"""Parts of the published systems that we compare with. The bundled model uses none of them."""
