# Calls in the manner of R's help pages. test_help_pages.py has each under the same name.
for (name in c("lmerTest", "ordinal", "mgcv", "cluster", "rpart")) library(name, character.only = TRUE)
d <- read.csv("trials.csv", stringsAsFactors = TRUE)
d$rating <- cut(d$y, c(-Inf, 0, 1, 2, Inf), ordered_result = TRUE)
x <- d[1:30, c("x", "y", "rt", "age", "freq")]
gaps <- transform(d, x = replace(x, 1:40, NA), y = replace(y, 30:60, NA))
test <- function(t) unname(c(t$statistic, t$p.value, t$estimate, t$conf.int))
below <- function(t) t$p.value[lower.tri(t$p.value, diag = TRUE)]
named <- function(v) v[order(names(v))]
sds <- function(m) c(logLik(m), as.data.frame(VarCorr(m))$sdcor)
strata <- xtabs(~ choice + mode + s, d)
poisson <- glm(count ~ x, poisson, d)
curved <- gam(y ~ mode + s(x) + s(rt, k = 5), data = d, method = "REML")
ranked <- clm(rating ~ x + mode, data = d)
both <- function(p) c(p$fit, p$se.fit)
halves <- lapply(1:4, function(j) lm(y + j * x * rt / 999 ~ x + mode, d))
globe <- data.frame(y = d$y, lat = 80 * tanh(d$x), long = d$rt %% 360 - 180)
answers <- list(
  add1 = as.matrix(add1(lm(y ~ x + mode, d), ~ .^2 + pos, test = "F"))[-1, c("AIC", "F value", "Pr(>F)")],
  add1_score = as.matrix(add1(poisson, ~ . + pos + mode, test = "Rao"))[-1, c("AIC", "Rao score", "Pr(>Chi)")],
  score = anova(glm(rt ~ x, Gamma(log), d), glm(rt ~ x + pos, Gamma(log), d), test = "Rao")[2, "Pr(>Chi)"],
  sums_of_squares = anova(lmer(y ~ x + pos + (1 | s), d))[1:2],
  scale_test = as.matrix(scale_test(ranked))[-1, c("logLik", "LRT")],
  clm_intervals = lapply(predict(ranked, d[1:2, c("x", "mode")], interval = TRUE, se.fit = TRUE), t),
  clm_cumulative = t(predict(ranked, d[1:2, c("x", "mode")], type = "cum.prob")$cprob1),
  unconditional = both(predict(curved, d[1:5, ], se.fit = TRUE, unconditional = TRUE)),
  boxcox = with(MASS::boxcox(rt ~ x + pos, data = d, lambda = seq(-3, 3, 1e-4), plotit = FALSE),
    c(x[which.max(y)], range(x[y > max(y) - qchisq(0.95, 1) / 2]))),
  pool = mice::pool(halves)$pooled[c("estimate", "df", "fmi")],
  outliers = lapply(list(lm(rt ~ x, d), glm(choice ~ x + y, binomial, d), lmer(rt ~ x + (1 | s), d)), function(m)
    lapply(car::outlierTest(m, cutoff = 0.01)[c("rstudent", "p")], unname)),
  aic_c = sapply(list(lm(y ~ x, d[1:12, ]), poisson, lmer(y ~ x + (1 | s), d), curved), MuMIn::AICc),
  box_cox_term = coef(lm(y ~ car::bcPower(rt, lambda = -0.5) + atan2(x, age), d)),
  knn = attr(class::knn(d[1:200, c("n", "k")], d[201:240, c("n", "k")] + 0.5, d$pos[1:200], k = 7, prob = TRUE), "prob"),
  knn_left_out = attr(class::knn.cv(d[c("x", "k")], d$pos, k = 4, prob = TRUE), "prob"),
  sphere = lapply(list(globe, globe[rep(1:240, 10), ] + sin(1:2400)), function(g) {
    m <- gam(y ~ s(lat, long, bs = "sos", k = 20), data = g, method = "REML")
    c(sum(m$edf), unname(m$sp), both(predict(m, data.frame(lat = c(90, -20, -20), long = c(10, -180, 180)), se.fit = TRUE)))
  }),
  ncv = lapply(list(car::ncvTest(lm(rt ~ x + pos, d)), car::ncvTest(lm(rt ~ x, d, weights = n), ~ y + pos)), function(t) c(t$ChiSquare, t$Df, t$p)),
  durbin_watson = with(car::durbinWatsonTest(lm(rt ~ x + pos, d), simulate = FALSE), c(r, dw)),
  durbin_watson_p = sapply(c("two.sided", "greater", "less"), function(a) lmtest::dwtest(lm(y ~ x + pos, d[1:90, ]), alternative = a, exact = TRUE)$p.value),
  halved_sum = coef(lm(y ~ mode, d, contrasts = list(mode = contr.sum(2) / 2))),
  scaled_basis = coef(lm(y ~ scale(poly(x, 2, raw = TRUE)), d)),
  treatment_base = coef(lm(y ~ C(pos, contr.treatment(3, base = 2)), d)),
  negative_subset = coef(lm(y ~ x, d, subset = -c(1, 5))),
  subset_which = coef(lm(y ~ x, d, subset = -which(x > 1))),
  subset_range = coef(lm(y ~ x, d, subset = 11:90)),
  diag = sds(lmer(y ~ x + diag(x | s), d)),
  diag_of_factor = sds(lmer(y ~ x + diag(mode | s), d))[1],
  cs = sds(lmer(y ~ x + cs(x | s), d))[1],
  dummy = sds(lmer(y ~ x + (1 | s) + (0 + dummy(mode, "written") | s), d))[1],
  bray = c(vegan::vegdist(d[1:6, c("n", "k", "count")])),
  bray_gaps = c(vegan::vegdist(transform(d[1:6, c("n", "k", "count")], k = replace(k, 2, NA)), na.rm = TRUE)),
  pam = pam(x, 3, metric = "manhattan", stand = TRUE)$clustering,
  agnes = with(agnes(x, stand = TRUE), c(ac, sort(height))),
  agnes_ward = with(agnes(dist(x), method = "ward"), c(ac, sort(height))),
  cmdscale = with(cmdscale(dist(x, "canberra"), add = TRUE, eig = TRUE), c(ac, GOF, abs(points[, 1]))),
  factanal = with(factanal(factors = 1, covmat = cov(d[c("x", "y", "rt", "count", "k")]), n.obs = 240), c(STATISTIC, uniquenesses)),
  rpart = named(rpart(choice ~ x + y + pos + age + verb, d)$variable.importance),
  rpart_numbers = named(rpart(rt ~ x + y + pos + age + verb, d)$variable.importance),
  rpart_gaps = named(rpart(verb ~ x + y + pos + age, gaps, cp = 0.02)$variable.importance),
  pairwise_t = below(pairwise.t.test(d$y, d$pos)),
  pairwise_welch = below(pairwise.t.test(d$y, d$verb, "BH", pool.sd = FALSE, alternative = "less")),
  pairwise_paired = below(pairwise.t.test(d$y, rep(1:4, 60), "none", paired = TRUE)),
  pairwise_wilcox = below(pairwise.wilcox.test(d$rt, d$pos, "bonf")),
  digits_rank = test(wilcox.test(d$y[1:60], d$x[1:60], paired = TRUE, digits.rank = 1)),
  bartlett = test(bartlett.test(rt ~ pos, d)),
  mantelhaen = test(mantelhaen.test(strata)),
  mantelhaen_less = test(mantelhaen.test(d$choice, d$mode, d$s, alternative = "less", correct = FALSE)),
  mantelhaen_exact = test(mantelhaen.test(strata, exact = TRUE)),
  mantelhaen_large = test(mantelhaen.test(xtabs(~ pos + verb + mode, d)))[1:2],
  poisson = test(poisson.test(10, 24.35)),
  poisson_high = test(poisson.test(137, 24.19, r = 4)),
  poisson_zero = test(poisson.test(0, 3, alternative = "less")),
  poisson_two = test(poisson.test(c(11, 23), c(800, 3011), r = 1.2))
)
lapply(answers, function(found) as.numeric(unlist(found)))
