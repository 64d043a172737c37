# Questions to R, which tests/record.py asks. The data are recorded too.
set.seed(3)
hidden <- matrix(rnorm(150 * 3), 150) %*% chol(0.3 + 0.7 * diag(3))
weights <- diag(3)[, c(1, 1, 1, 1, 2, 2, 2, 3, 3, 3)] * runif(30, 0.6, 1.4) + runif(30, -0.2, 0.2)
x <- round(hidden %*% weights + matrix(rnorm(1500), 150), 3)
parts <- function(fit) list(
  loadings = unname(fit$loadings[, ]), communality = unname(fit$communality), scores = unname(fit$scores[1:5, ]),
  squares = unname(fit$Vaccounted[1, ]), statistic = fit$STATISTIC)
rotations <- c("none", "varimax", "quartimax", "promax", "oblimin")
list(
  version = paste("psych", packageVersion("psych")),
  x = x,
  fa = each(c("minres", "pa", "ml"), function(fm) each(rotations, function(r) parts(psych::fa(x, 3, rotate = r, fm = fm, n.rotations = 1)))),
  principal = each(rotations, function(r) parts(psych::principal(x, 3, rotate = r))),
  kmo = c(psych::KMO(x)[c("MSA", "MSAi")], psych::cortest.bartlett(cor(x), 150)[c("chisq", "df")])
)
