"""The experiments of Rischka and Conrad (2014), and the measurements of every method that needs no model."""
